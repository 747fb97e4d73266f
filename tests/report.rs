//! Every piece of `report`'s advice, if followed, gains the wave.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

/// Each with the bytes in which its ISA manual says that LDS is handed out.
const PROCESSORS: [(&str, u32); 12] = [
    ("gfx600", 256),
    ("gfx700", 512),
    ("gfx802", 512),
    ("gfx900", 512),
    ("gfx908", 512),
    ("gfx90a", 512),
    ("gfx942", 512),
    ("gfx950", 1280),
    ("gfx1010", 512),
    ("gfx1030", 1024),
    ("gfx1100", 1024),
    ("gfx1201", 1024),
];

#[derive(Clone, Debug)]
struct Kernel {
    llvm: u32,
    processor: (&'static str, u32),
    work_items: &'static str,
    waves_per_eu: &'static str,
    /// The registers that the hardware fills.
    filled: (u32, u32),
    sgprs: u32,
    vgprs: u32,
    agprs: u32,
    lds: u32,
}

prop_compose! {
    fn kernels()(
        llvm in 18..=22u32,
        processor in select(&PROCESSORS),
        work_items in select(&["1,64", "128,128", "1,256", "65,700", "1,1024", "1024,1024"]),
        waves_per_eu in select(&["1", "1", "1", "2", "1,2", "4,4", "1,7"]),
        filled in prop_oneof![3 => Just((0, 0)), 1 => (0..100u32, 0..100u32)],
        sgprs in 0..=100u32,
        vgprs in prop_oneof![0..=40u32, 0..=256u32],
        agprs in prop_oneof![Just(0), 0..=256u32],
        lds in prop_oneof![Just(0), 0..9000u32, 0..=32768u32],
    ) -> Kernel {
        let llvm = if processor.0 == "gfx950" { llvm.max(20) } else { llvm };
        Kernel { llvm, processor, work_items, waves_per_eu, filled, sgprs, vgprs, agprs, lds }
    }
}

impl Kernel {
    fn report(&self) -> Value {
        let Self { llvm, processor: (cpu, _), work_items, waves_per_eu, filled, lds, .. } = self;
        let highest =
            [("s", self.sgprs), ("v", self.vgprs), ("a", self.agprs)].map(|(bank, count)| {
                Some(format!(", implicit undef ${bank}gpr{}", count.checked_sub(1)?))
            });
        let registers: String = highest.into_iter().flatten().collect();
        let filled = match (llvm, filled) {
            (22, (sgprs, vgprs)) => {
                format!(", numWaveDispatchSGPRs: {sgprs}, numWaveDispatchVGPRs: {vgprs}")
            }
            _ => String::new(),
        };
        let mir = format!(
            r#"--- |
  define amdgpu_kernel void @k() #0 {{ ret void }}
  attributes #0 = {{ "amdgpu-flat-work-group-size"="{work_items}" "amdgpu-lds-size"="{lds}"
    "amdgpu-waves-per-eu"="{waves_per_eu}" }}
...
---
name: k
machineFunctionInfo: {{ isEntryFunction: true, ldsSize: {lds}{filled} }}
body: |
  bb.0:
    S_ENDPGM 0{registers}
"#
        );
        let command = format!("mirpass report --format=json --llvm={llvm} -mcpu={cpu}");
        let words: Vec<String> = command.split(' ').map(String::from).collect();
        let captured = mirpass::run_captured(&words, &mir);
        assert_eq!((captured.status, &*captured.stderr), (0, ""));
        serde_json::from_str::<Value>(&captured.stdout).unwrap()["functions"][0].take()
    }

    fn less(mut self, savings: &[(&str, u32)]) -> Self {
        for &(resource, fewer) in savings {
            *match resource {
                "sgprs" => &mut self.sgprs,
                "vgprs" => &mut self.vgprs,
                "agprs" => &mut self.agprs,
                _ => &mut self.lds,
            } -= fewer;
        }
        self
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn advice_is_enough_and_no_less_would_do(kernel in kernels()) {
        let waves = |kernel: Kernel| kernel.report()["occupancy"].as_u64();
        let report = kernel.report();
        let now = report["occupancy"].as_u64();
        let limits = report["occupancy_limits"].as_array().unwrap();
        prop_assert_eq!(limits.is_empty(), report["occupancy"] == report["max_occupancy"]);
        let savings: Option<Vec<(&str, u32)>> = limits
            .iter()
            .map(|limit| Some((limit["by"].as_str()?, limit["fewer"].as_u64()?.try_into().ok()?)))
            .collect();
        match savings {
            None => {
                let bare = Kernel { sgprs: 0, vgprs: 0, agprs: 0, lds: 0, ..kernel };
                prop_assert!(waves(bare) <= now, "using less would help after all");
            }
            Some(savings) if savings.is_empty() => {}
            Some(savings) => {
                let lighter = kernel.clone().less(&savings);
                prop_assert!(lighter.lds == kernel.lds || lighter.lds % kernel.processor.1 == 0);
                prop_assert!(waves(lighter) > now);
                for index in 0..savings.len() {
                    let mut short = savings.clone();
                    short[index].1 -= 1;
                    prop_assert!(waves(kernel.clone().less(&short)) <= now, "{short:?} would do");
                }
            }
        }
    }
}
