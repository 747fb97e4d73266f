// Asks one installed LLVM how instructions are timed and paired, and prints one JSON array a line.
// The first element of each array says what the rest describes. scheduling.py builds and runs it.

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSchedule.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/JSON.h"
#include "llvm/Target/TargetMachine.h"

#include <map>

using namespace llvm;
using json::Array;

extern "C" void LLVMInitializeAMDGPUTargetInfo();
extern "C" void LLVMInitializeAMDGPUTarget();
extern "C" void LLVMInitializeAMDGPUTargetMC();

// The back end installs no headers, so what we need of its private interface is declared here.
namespace llvm {
namespace AMDGPU {
enum class FPType { None, FP4, FP8 };
struct CanBeVOPD {
  bool X, Y;
};
bool getMAIIsDGEMM(unsigned);
bool getMAIIsGFX940XDL(unsigned);
bool getWMMAIsXDL(unsigned);
FPType getFPDstSelType(unsigned);
unsigned getVOPDEncodingFamily(const MCSubtargetInfo &);
CanBeVOPD getCanBeVOPD(unsigned, unsigned, bool);
unsigned getVOPDOpcode(unsigned, bool);
int getVOPDFull(unsigned, unsigned, unsigned, bool);
} // namespace AMDGPU
} // namespace llvm

namespace {

// Two values of a matrix's format operand.
constexpr int64_t FP8 = 0, FP4 = 4;

void emit(std::initializer_list<json::Value> Row) { outs() << json::Value(Array(Row)) << '\n'; }

void dumpTimes(MachineFunction &MF) {
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  TargetSchedModel Model;
  Model.init(&MF.getSubtarget());
  // A copy's time depends on its register, which must therefore have a class.
  unsigned Reg = 1;
  while (StringRef(MF.getSubtarget().getRegisterInfo()->getName(Reg)) != "SGPR0")
    ++Reg;
  for (unsigned Op = 0; Op < TII.getNumOpcodes(); ++Op) {
    const MCInstrDesc &Desc = TII.get(Op);
    Array ByFormat;
    for (int64_t Format : {FP8, FP4}) {
      MachineInstr *MI = MF.CreateMachineInstr(Desc, {}, true);
      unsigned Operands = MI->isInlineAsm() ? 2 : Desc.getNumOperands();
      for (unsigned I = 0; I < Operands; ++I)
        MI->addOperand(MF, I < Desc.getNumDefs() ? MachineOperand::CreateReg(Reg, true)
                                                 : MachineOperand::CreateImm(Format));
      MF.front().push_back(MI);
      const MCSchedClassDesc *Class =
          Model.hasInstrSchedModel() ? Model.resolveSchedClass(MI) : nullptr;
      bool HasUnit = Class && Class->isValid() && Class->NumWriteProcResEntries;
      Array Latencies{HasUnit ? Model.getWriteProcResBegin(Class)->ReleaseAtCycle : 0,
                      Model.computeInstrLatency(MI)};
      for (unsigned I = 0; I < Desc.getNumDefs(); ++I)
        Latencies.push_back(Model.computeOperandLatency(MI, I, nullptr, 0));
      ByFormat.push_back(std::move(Latencies));
      MI->eraseFromParent();
    }
    AMDGPU::FPType Part = AMDGPU::getFPDstSelType(Op);
    bool IsXDL = AMDGPU::getMAIIsGFX940XDL(Op) || AMDGPU::getWMMAIsXDL(Op);
    emit({"time", TII.getName(Op), std::move(ByFormat), IsXDL, AMDGPU::getMAIIsDGEMM(Op),
          Part == AMDGPU::FPType::FP4, Part == AMDGPU::FPType::FP8});
  }
}

void dumpPairs(StringRef Cpu, const TargetSubtargetInfo &ST, bool VOPD3) {
  const TargetInstrInfo &TII = *ST.getInstrInfo();
  unsigned Family = AMDGPU::getVOPDEncodingFamily(ST);
  std::vector<unsigned> Xs, Ys;
  for (unsigned Op = 0; Op < TII.getNumOpcodes(); ++Op) {
    AMDGPU::CanBeVOPD Can = AMDGPU::getCanBeVOPD(Op, Family, VOPD3);
    if (Can.X)
      Xs.push_back(Op);
    if (Can.Y)
      Ys.push_back(Op);
  }
  for (unsigned X : Xs)
    for (unsigned Y : Ys) {
      int Dual = AMDGPU::getVOPDFull(AMDGPU::getVOPDOpcode(X, VOPD3),
                                     AMDGPU::getVOPDOpcode(Y, VOPD3), Family, VOPD3);
      emit({"pair", Cpu, VOPD3, TII.getName(X), TII.getName(Y), Dual < 0 ? "" : TII.getName(Dual)});
    }
}

} // namespace

int main() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  Triple TT("amdgcn-amd-amdhsa");
  std::string Error;
  const Target *T = TargetRegistry::lookupTarget(TT, Error);
  std::unique_ptr<MCSubtargetInfo> Generic(T->createMCSubtargetInfo(TT, "", ""));
  std::map<const MCSchedModel *, StringRef> FirstOfModel;
  for (const SubtargetSubTypeKV &Cpu : Generic->getAllProcessorDescriptions()) {
    auto [First, IsNew] = FirstOfModel.try_emplace(Cpu.SchedModel, Cpu.Key);
    emit({"model", First->second, Cpu.Key});
    if (!IsNew)
      continue;
    std::unique_ptr<TargetMachine> TM(T->createTargetMachine(TT, Cpu.Key, "", {}, std::nullopt));
    LLVMContext Context;
    Module M("probe", Context);
    M.setDataLayout(TM->createDataLayout());
    Function *F = Function::Create(FunctionType::get(Type::getVoidTy(Context), false),
                                   GlobalValue::ExternalLinkage, "f", M);
    MachineModuleInfo MMI(TM.get());
    MachineFunction &MF = MMI.getOrCreateMachineFunction(*F);
    MF.push_back(MF.CreateMachineBasicBlock());
    dumpTimes(MF);
    if (MF.getSubtarget().checkFeatures("+vopd"))
      dumpPairs(Cpu.Key, MF.getSubtarget(), false);
    if (MF.getSubtarget().checkFeatures("+gfx1250-insts"))
      dumpPairs(Cpu.Key, MF.getSubtarget(), true);
  }
}
