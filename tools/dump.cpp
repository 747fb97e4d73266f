// Asks one installed LLVM for its AMDGPU facts and prints them, one JSON array a line.
// The first element of each array says what the rest describes. generate.py builds and runs it.

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/Support/ModRef.h"
#include "probe.h"

// The back end installs no headers, so what we need of its private interface is declared here.
#define OPCODE_MAPS(X)                                                                             \
  X(getVOPe32) X(getVOPe64) X(getCommuteRev) X(getCommuteOrig) X(getFlatScratchInstSTfromSS)       \
  X(getFlatScratchInstSVfromSVS) X(getFlatScratchInstSSfromSV) X(getFlatScratchInstSVfromSS)       \
  X(getMFMAEarlyClobberOp) X(getBasicFromSDWAOp)

namespace llvm {
namespace AMDGPU {
#define DECLARE(NAME) int NAME(uint16_t);
OPCODE_MAPS(DECLARE)
#if LLVM_VERSION_MAJOR >= 21
enum class OpName;
#else
using OpName = uint16_t;
#endif
int16_t getNamedOperandIdx(uint16_t, OpName);
} // namespace AMDGPU
} // namespace llvm

namespace {

template <typename Range> Array numbers(const Range &Items) {
  Array Out;
  for (unsigned Item : Items)
    Out.push_back(Item);
  return Out;
}

void dumpProcessors(const TargetSubtargetInfo &ST) {
  auto Names = [&](const FeatureBitset &Bits) {
    Array Out;
    for (const SubtargetFeatureKV &Feature : ST.getAllProcessorFeatures())
      if (Bits.test(Feature.Value))
        Out.push_back(Feature.Key);
    return Out;
  };
  for (const SubtargetFeatureKV &Feature : ST.getAllProcessorFeatures())
    emit({"feature", Feature.Key, Names(Feature.Implies.getAsBitset())});
  for (const SubtargetSubTypeKV &Cpu : ST.getAllProcessorDescriptions())
    emit({"processor", Cpu.Key, Names(Cpu.Implies.getAsBitset())});
}

void dumpRegisters(const TargetRegisterInfo &TRI) {
  unsigned Indices = TRI.getNumSubRegIndices();
  for (unsigned I = 1; I < Indices; ++I)
    emit({"subreg", TRI.getSubRegIndexName(I), TRI.getSubRegIdxOffset(I), TRI.getSubRegIdxSize(I),
          TRI.getSubRegIndexLaneMask(I).getAsInteger()});
  for (unsigned R = 1; R < TRI.getNumRegs(); ++R) {
    Array Parts;
    for (MCSubRegIndexIterator Sub(R, &TRI); Sub.isValid(); ++Sub)
      Parts.push_back(Array{Sub.getSubRegIndex(), Sub.getSubReg().id()});
    const TargetRegisterClass *Base = TRI.getPhysRegBaseClass(R);
    emit({"register", TRI.getName(R), Base ? TRI.getRegClassName(Base) : "-",
          TRI.isConstantPhysReg(R), std::move(Parts)});
  }
  for (const TargetRegisterClass *RC : TRI.regclasses()) {
    Array Subclasses, Parts;
    for (const TargetRegisterClass *Other : TRI.regclasses())
      if (RC->hasSubClassEq(Other))
        Subclasses.push_back(Other->getID());
    for (unsigned I = 1; I < Indices; ++I) {
      const TargetRegisterClass *Part = TRI.getSubRegisterClass(RC, I);
      Parts.push_back(Array{Part ? int(Part->getID()) : -1, TRI.getSubClassWithSubReg(RC, I) == RC});
    }
    emit({"class", TRI.getRegClassName(RC), unsigned(TRI.getRegSizeInBits(*RC)),
          RC->isAllocatable(), RC->TSFlags, numbers(*RC), std::move(Subclasses), std::move(Parts)});
  }
  for (auto [Name, Mask] : zip(TRI.getRegMaskNames(), TRI.getRegMasks())) {
    Array Preserved;
    for (unsigned R = 1; R < TRI.getNumRegs(); ++R)
      if (!MachineOperand::clobbersPhysReg(Mask, R))
        Preserved.push_back(R);
    emit({"mask", Name, std::move(Preserved)});
  }
}

void dumpCalleeSaved(StringRef Name, StringRef Cpu, CallingConv::ID Convention) {
  Probe P(Cpu);
  P.F->setCallingConv(Convention);
  MachineModuleInfo MMI(P.TM.get());
  const MachineFunction &MF = MMI.getOrCreateMachineFunction(*P.F);
  Array Saved;
  for (const MCPhysReg *R = P.ST->getRegisterInfo()->getCalleeSavedRegs(&MF); *R; ++R)
    Saved.push_back(*R);
  emit({"saved", Name, std::move(Saved)});
}

Array operandClasses(const MCOperandInfo &Operand, const Probes &Modes) {
  Array Out;
  for (const auto &Mode : Modes) {
#if LLVM_VERSION_MAJOR >= 22
    Out.push_back(Mode->ST->getInstrInfo()->getOpRegClassID(Operand));
#else
    Out.push_back(Operand.isLookupPtrRegClass() ? -1 : Operand.RegClass);
#endif
  }
  return Out;
}

void dumpOpcodes(unsigned OperandNames, const Probes &Modes, const Probes &Families) {
  const TargetInstrInfo &TII = *Modes[0]->ST->getInstrInfo();
  for (unsigned Op = 0; Op < TII.getNumOpcodes(); ++Op) {
    const MCInstrDesc &Desc = TII.get(Op);
    Array Operands, Named, Encoded, Maps;
    for (unsigned I = 0; I < Desc.getNumOperands(); ++I)
      Operands.push_back(Array{operandClasses(Desc.operands()[I], Modes),
                               Desc.operands()[I].OperandType,
                               Desc.getOperandConstraint(I, MCOI::TIED_TO),
                               Desc.getOperandConstraint(I, MCOI::EARLY_CLOBBER) != -1});
    for (unsigned Name = 0; Name < OperandNames; ++Name)
      if (int I = AMDGPU::getNamedOperandIdx(Op, AMDGPU::OpName(Name)); I >= 0)
        Named.push_back(Array{I, Name});
    for (const auto &Family : Families) {
      auto *Info = reinterpret_cast<const SIInstrInfo *>(Family->ST->getInstrInfo());
      Encoded.push_back(Info->pseudoToMCOpcode(Op) != -1);
    }
#define MAP(NAME)                                                                                  \
  if (int To = AMDGPU::NAME(Op); To >= 0 && unsigned(To) < TII.getNumOpcodes())                    \
    Maps.push_back(Array{#NAME, TII.getName(To)});
    OPCODE_MAPS(MAP)
    emit({"opcode", TII.getName(Op), Desc.getNumDefs(), Desc.getSize(), Desc.getFlags(),
          Desc.TSFlags, std::move(Operands), std::move(Named), numbers(Desc.implicit_defs()),
          numbers(Desc.implicit_uses()), std::move(Encoded), std::move(Maps)});
  }
  for (auto [Value, Name] : TII.getSerializableDirectMachineOperandTargetFlags())
    emit({"word", "operand-flag", Name});
  for (auto [Value, Name] : TII.getSerializableTargetIndices())
    emit({"word", "target-index", Name});
}

void dumpIntrinsics() {
  LLVMContext Context;
  for (unsigned Id = 1; Id < Intrinsic::num_intrinsics; ++Id) {
#if LLVM_VERSION_MAJOR >= 21
    AttributeSet Attributes = Intrinsic::getFnAttributes(Context, Id);
#else
    AttributeSet Attributes = Intrinsic::getAttributes(Context, Id).getFnAttrs();
#endif
#if LLVM_VERSION_MAJOR >= 20
    bool OfTarget = Intrinsic::isTargetIntrinsic(Id);
#else
    bool OfTarget = Function::isTargetIntrinsic(Id);
#endif
    ModRefInfo Memory = Attributes.getMemoryEffects().getModRef();
    emit({"intrinsic", Intrinsic::getBaseName(Id), OfTarget, Intrinsic::isOverloaded(Id),
          Attributes.hasAttribute(Attribute::Convergent), isRefSet(Memory), isModSet(Memory)});
  }
}

} // namespace

// Arguments: the number of operand names, a processor for each hardware mode, and one for each
// encoding family.
int main(int Count, char **Arguments) {
  if (Count != 4)
    return 2;
  initializeTarget();
  Probes Modes = probes(Arguments[2]);
  dumpProcessors(*Modes[0]->ST);
  dumpRegisters(*Modes[0]->ST->getRegisterInfo());
  dumpCalleeSaved("ordinary", "gfx900", CallingConv::C);
  dumpCalleeSaved("ordinary-gfx90a", "gfx90a", CallingConv::C);
  dumpCalleeSaved("gfx", "gfx900", CallingConv::AMDGPU_Gfx);
  dumpCalleeSaved("gfx-gfx90a", "gfx90a", CallingConv::AMDGPU_Gfx);
  dumpCalleeSaved("chain-preserve", "gfx1100", CallingConv::AMDGPU_CS_ChainPreserve);
  dumpOpcodes(std::stoi(Arguments[1]), Modes, probes(Arguments[3]));
  dumpIntrinsics();
}
