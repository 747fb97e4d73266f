// What the programs that question LLVM share.

#pragma once

#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/JSON.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;
using json::Array;

extern "C" void LLVMInitializeAMDGPUTargetInfo();
extern "C" void LLVMInitializeAMDGPUTarget();
extern "C" void LLVMInitializeAMDGPUTargetMC();

inline void initializeTarget() {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
}

namespace llvm {
struct SIInstrInfo {
  int pseudoToMCOpcode(int) const;
};
} // namespace llvm

#if LLVM_VERSION_MAJOR >= 20
using Machine = TargetMachine;
#else
using Machine = LLVMTargetMachine;
#endif

inline void emit(std::initializer_list<json::Value> Row) {
  outs() << json::Value(Array(Row)) << '\n';
}

// An empty function compiled for one processor, which is the way to reach a subtarget.
struct Probe {
  LLVMContext Context;
  Module M{"probe", Context};
  std::unique_ptr<Machine> TM;
  Function *F;
  const TargetSubtargetInfo *ST;

  explicit Probe(StringRef Cpu) {
#if LLVM_VERSION_MAJOR >= 21
    Triple TT("amdgcn-amd-amdhsa");
#else
    std::string TT = "amdgcn-amd-amdhsa";
#endif
    std::string Error;
    const Target *T = TargetRegistry::lookupTarget(TT, Error);
    TM.reset(static_cast<Machine *>(T->createTargetMachine(TT, Cpu, "", {}, std::nullopt)));
    M.setDataLayout(TM->createDataLayout());
    F = Function::Create(FunctionType::get(Type::getVoidTy(Context), false),
                         GlobalValue::ExternalLinkage, "f", M);
    ST = TM->getSubtargetImpl(*F);
  }
};
using Probes = std::vector<std::unique_ptr<Probe>>;

inline Probes probes(StringRef Cpus) {
  Probes Out;
  for (StringRef Cpu : split(Cpus, ','))
    Out.push_back(std::make_unique<Probe>(Cpu));
  return Out;
}
