// Asks one installed LLVM how it writes each opcode, and prints the answers as dump.cpp does.
//
// LLVM's own instruction printer does the writing, but the methods that print one operand are
// replaced at link time by ones that leave a hole such as `{cpol 4}`.

#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCInst.h"
#include "llvm/MC/MCInstPrinter.h"
#include "probe.h"

// Each method, and the name of its hole.
#define PRINTERS(X)                                                                                \
  X(AVLdSt32Align2RegOp, first_dword) X(BLGP, blgp) X(BitOp3, bitop3) X(DPP8, dpp8)                \
  X(DPPCtrl, dpp_ctrl) X(DepCtr, depctr) X(Dim, dim) X(DppBoundCtrl, bound_ctrl) X(DppFI, fi)      \
  X(Endpgm, endpgm) X(ExpSrc0, export_source) X(ExpSrc1, export_source) X(ExpSrc2, export_source)  \
  X(ExpSrc3, export_source) X(ExpTgt, export_target) X(FP64ImmOperand, double_literal)             \
  X(FlatOffset, flat_offset) X(GPRIdxMode, gpr_idx) X(Hwreg, hwreg) X(IndexKey16bit, index_key)    \
  X(IndexKey32bit, index_key) X(IndexKey8bit, index_key) X(InterpAttr, attr)                       \
  X(InterpAttrChan, attr_channel) X(InterpSlot, interp_slot) X(OModSI, omod) X(Offset, offset)     \
  X(R128A16, r128) X(SDWADstUnused, sdwa_unused) X(SDelayALU, delay_alu)                           \
  X(SMEMOffset, signed_hex) X(SMRDLiteralOffset, hex32) X(SMRDOffset8, hex32)                      \
  X(SWaitCnt, waitcnt) X(SendMsg, sendmsg) X(Swizzle, swizzle) X(U16ImmOperand, hex16)             \
  X(U32ImmOperand, hex32)

// The same, with the word that the value follows.
#define NAMED_PRINTERS(X)                                                                          \
  X(MatrixAFMT, matrix_format, matrix_a_fmt) X(MatrixAScale, matrix_scale, matrix_a_scale)         \
  X(MatrixAScaleFmt, matrix_scale_format, matrix_a_scale_fmt)                                      \
  X(MatrixBFMT, matrix_format, matrix_b_fmt) X(MatrixBScale, matrix_scale, matrix_b_scale)         \
  X(MatrixBScaleFmt, matrix_scale_format, matrix_b_scale_fmt) X(SDWADstSel, sdwa_select, dst_sel)  \
  X(SDWASrc0Sel, sdwa_select, src0_sel) X(SDWASrc1Sel, sdwa_select, src1_sel)

// These print from the sources' modifiers, and their callers may pass no index.
#define SHARED_PRINTERS(X) X(NegHi, neg_hi) X(NegLo, neg_lo) X(OpSelHi, op_sel_hi)

#define PARAMETERS const MCInst *Inst, unsigned Index, const MCSubtargetInfo &, raw_ostream &Out
using Subtarget = const MCSubtargetInfo &;

namespace llvm {
struct AMDGPUInstPrinter {
#define DECLARE(METHOD, ...) void print##METHOD(PARAMETERS);
  PRINTERS(DECLARE)
  NAMED_PRINTERS(DECLARE)
  SHARED_PRINTERS(DECLARE)
  void printCPol(PARAMETERS);
  void printOpSel(PARAMETERS);
  void printNamedInt(PARAMETERS, StringRef, bool, bool);
  void printSymbolicFormat(const MCInst *, Subtarget, raw_ostream &);
  void printDefaultVccOperand(bool, Subtarget, raw_ostream &);
};

namespace AMDGPU {
struct Halves {
  unsigned Either, High, Low;
};
const Halves *getT16D16Helper(unsigned);
unsigned getTemporalHintType(MCInstrDesc);
bool isCvt_F32_Fp8_Bf8_e64(unsigned);
bool isPermlane16(unsigned);
namespace Exp {
bool getTgtName(unsigned, StringRef &, int &);
bool isSupportedTgtId(unsigned, Subtarget);
} // namespace Exp
namespace Hwreg {
StringRef getHwreg(uint64_t, Subtarget);
}
namespace MTBUFFormat {
StringRef getDfmtName(unsigned);
StringRef getNfmtName(unsigned, Subtarget);
StringRef getUnifiedFormatName(unsigned, Subtarget);
} // namespace MTBUFFormat
namespace SendMsg {
StringRef getMsgName(uint64_t, Subtarget);
}
} // namespace AMDGPU
} // namespace llvm

static const TargetInstrInfo *Opcodes;

#define DEFINE(METHOD, HOLE)                                                                       \
  void AMDGPUInstPrinter::print##METHOD(PARAMETERS) { Out << "{" #HOLE " " << Index << "}"; }
PRINTERS(DEFINE)

#define DEFINE_NAMED(METHOD, HOLE, NAME)                                                           \
  void AMDGPUInstPrinter::print##METHOD(PARAMETERS) {                                              \
    Out << "{" #HOLE " " << Index << " " #NAME "}";                                                \
  }
NAMED_PRINTERS(DEFINE_NAMED)

#define DEFINE_SHARED(METHOD, HOLE)                                                                \
  void AMDGPUInstPrinter::print##METHOD(PARAMETERS) { Out << "{" #HOLE " 0}"; }
SHARED_PRINTERS(DEFINE_SHARED)

void AMDGPUInstPrinter::printCPol(PARAMETERS) {
  // The three types are the bits from 7 up.
  const char *Types[] = {"load", "store", "atomic"};
  unsigned Type = AMDGPU::getTemporalHintType(Opcodes->get(Inst->getOpcode()));
  Out << "{" << Types[countr_zero(Type) - 7] << "_policy " << Index << "}";
}

void AMDGPUInstPrinter::printOpSel(PARAMETERS) {
  const char *Hole = AMDGPU::isCvt_F32_Fp8_Bf8_e64(Inst->getOpcode()) ? "byte_op_sel"
                     : AMDGPU::isPermlane16(Inst->getOpcode())        ? "permlane_op_sel"
                                                                      : "op_sel";
  Out << "{" << Hole << " 0}";
}

void AMDGPUInstPrinter::printNamedInt(PARAMETERS, StringRef Name, bool InHex, bool Always) {
  Out << "{" << (Always ? "always_" : "") << (InHex ? "named_hex " : "named ") << Index << " "
      << Name << "}";
}

void AMDGPUInstPrinter::printSymbolicFormat(const MCInst *, Subtarget, raw_ostream &Out) {
  Out << "{buffer_format 0}";
}

void AMDGPUInstPrinter::printDefaultVccOperand(bool IsFirst, Subtarget, raw_ostream &Out) {
  Out << (IsFirst ? "{vcc 0}, " : ", {vcc 0}");
}

namespace {

// Prints opcodes whose operands are the symbols `OP0_`, `OP1_` and so on.
struct Writer {
  const Probe &P;
  unsigned ModifiersType;
  MCContext Context{P.TM->getTargetTriple(), P.TM->getMCAsmInfo(), P.TM->getMCRegisterInfo(), P.ST};
  std::unique_ptr<MCInstPrinter> Printer{
      P.TM->getTarget().createMCInstPrinter(P.TM->getTargetTriple(), 0, *P.TM->getMCAsmInfo(),
                                            *Opcodes, *P.TM->getMCRegisterInfo())};

  std::string text(const MCInst &Inst) {
    std::string Text;
    raw_string_ostream Out(Text);
    Printer->printInst(&Inst, 0, "", *P.ST, Out);
    return Text;
  }

  // The text with every modifier on, and what is left of it as each operand in turn is made 0.
  Array texts(unsigned Opcode) {
    MCInst Inst;
    Inst.setOpcode(Opcode);
    for (auto [Index, Operand] : enumerate(Opcodes->get(Opcode).operands())) {
      MCSymbol *Symbol = Context.getOrCreateSymbol("OP" + Twine(Index) + "_");
      Inst.addOperand(Operand.OperandType == ModifiersType
                          ? MCOperand::createImm(-1)
                          : MCOperand::createExpr(MCSymbolRefExpr::create(Symbol, Context)));
    }
    std::string Whole = text(Inst);
    Array Out{Whole};
    for (auto [Index, Operand] : enumerate(Inst)) {
      if (!Operand.isExpr() || StringRef(Whole).contains("OP" + std::to_string(Index) + "_"))
        continue;
      MCOperand Kept = std::exchange(Operand, MCOperand::createImm(0));
      if (std::string Less = text(Inst); Less != Whole)
        Out.push_back(Array{Index, Less});
      Operand = Kept;
    }
    return Out;
  }
};

void dumpOpcodes(const Probes &Families, unsigned ModifiersType) {
  std::vector<std::unique_ptr<Writer>> Writers;
  for (const auto &Family : Families)
    Writers.emplace_back(new Writer{*Family, ModifiersType});
  DenseSet<int> Written;
  for (unsigned Op = 0; Op < Opcodes->getNumOpcodes(); ++Op) {
    Array Encodings;
    for (const auto &Writer : Writers) {
      auto *Info = reinterpret_cast<const SIInstrInfo *>(Writer->P.ST->getInstrInfo());
      int Real = Info->pseudoToMCOpcode(Op);
      bool IsEncoded = Real >= 0 && !Opcodes->get(Real).isPseudo();
      Encodings.push_back(IsEncoded ? Opcodes->getName(Real) : "");
      if (IsEncoded && Written.insert(Real).second) {
        const MCInstrDesc &Desc = Opcodes->get(Real);
        emit({"text", Opcodes->getName(Real), Desc.getSize(), Desc.TSFlags, Writer->texts(Real)});
      }
    }
    emit({"encodings", Opcodes->getName(Op), std::move(Encodings)});
    if (const AMDGPU::Halves *Halves = AMDGPU::getT16D16Helper(Op))
      emit({"halves", Opcodes->getName(Op), Opcodes->getName(Halves->Low),
            Opcodes->getName(Halves->High)});
  }
}

void dumpSymbols(unsigned Dialect, Subtarget ST) {
  using namespace AMDGPU;
  auto Symbol = [&](StringRef Kind, unsigned Value, const Twine &Name) {
    if (!Name.str().empty())
      emit({"symbol", Kind, Value, Name.str(), Dialect});
  };
  for (unsigned Value = 0; Value < 256; ++Value) {
    Symbol("message", Value, SendMsg::getMsgName(Value, ST));
    if (ST.checkFeatures("+gfx10-insts"))
      Symbol("unified_format", Value, MTBUFFormat::getUnifiedFormatName(Value, ST));
  }
  for (unsigned Value = 0; Value < 64; ++Value) {
    Symbol("hardware_register", Value, Hwreg::getHwreg(Value, ST));
    StringRef Name;
    if (int Index; Exp::getTgtName(Value, Name, Index) && Exp::isSupportedTgtId(Value, ST))
      Symbol("export_target", Value, Index < 0 ? Name.str() : Name.str() + std::to_string(Index));
  }
  for (unsigned Value = 0; Value < 16; ++Value)
    Symbol("data_format", Value, MTBUFFormat::getDfmtName(Value));
  for (unsigned Value = 0; Value < 8; ++Value)
    Symbol("number_format", Value, MTBUFFormat::getNfmtName(Value, ST));
}

} // namespace

// Arguments: the number of the operand type `input_mods`, a processor for each encoding family, and
// one for each dialect.
int main(int Count, char **Arguments) {
  if (Count != 4)
    return 2;
  initializeTarget();
  Probes Families = probes(Arguments[2]);
  Opcodes = Families[0]->ST->getInstrInfo();
  dumpOpcodes(Families, std::stoi(Arguments[1]));
  for (auto [Dialect, Probe] : enumerate(probes(Arguments[3])))
    dumpSymbols(Dialect, *Probe->ST);
}
