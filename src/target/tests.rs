//! Facts that can be seen in llc's output, and laws that tie the tables together.

use super::subtarget::TargetError;
use super::*;

fn target(release: u32, cpu: &str, features: &str) -> Target {
    Target::new(Release::from_number(release).unwrap(), "amdgcn-amd-amdhsa", cpu, features).unwrap()
}

#[test]
fn every_register_is_found_by_its_name() {
    for release in Release::ALL {
        let ids = (0..data::REGISTER_SUMMARIES.len() as u16).map(PhysReg);
        let mut all: Vec<_> = ids.filter(|&reg| release.has_register(reg)).collect();
        all.sort_by_key(|&reg| release.register_number(reg));
        assert!(all.len() > 8000);
        for (reg, number) in all.into_iter().zip(1..) {
            assert_eq!(release.register(&reg.to_string()[1..]), Some(reg));
            assert_eq!(release.register_number(reg), number);
        }
    }
}

#[test]
fn misspelt_and_misaligned_registers_are_unknown() {
    for name in [
        "sgpr1_sgpr2",
        "vgpr0_vgpr2",
        "vgpr01",
        "vgpr0_",
        "vgpr0_sgpr1",
        "sgpr106",
        "vgpr99999",
        "vgpr",
        "",
    ] {
        assert_eq!(Release::ALL.map(|release| release.register(name)), [None; 5], "{name}");
    }
    assert_eq!(
        Release::ALL.map(|release| release.register("vgpr256").is_some()),
        [false, false, false, false, true]
    );
}

#[test]
fn parts_of_registers() {
    let quad = PhysReg::tuple(Bank::Sgpr, 4, 4).unwrap();
    assert_eq!(quad.sub(sub::SUB2_SUB3), PhysReg::tuple(Bank::Sgpr, 6, 2));
    assert_eq!(quad.sub(sub::SUB1_SUB2), None);
    assert_eq!(quad.sub(sub::SUB3), Some(PhysReg::sgpr(7)));
    assert_eq!(reg::VCC.dword_parts().collect::<Vec<_>>(), [reg::VCC_LO, reg::VCC_HI]);
    assert!(reg::EXEC.overlaps(reg::EXEC_HI) && !reg::EXEC_LO.overlaps(reg::EXEC_HI));
    assert_eq!(sub::SUB2_SUB3.compose(sub::SUB1), Some(sub::SUB3));
}

#[test]
fn classes_hold_their_members() {
    for release in Release::ALL {
        for class in (0..).map_while(|number| release.register_class_from_number(number)) {
            let desc = release.class(class);
            assert_eq!(release.register_class(class.lower_name()), Some(class));
            assert!(
                desc.members().all(|member| desc.contains(member)) && desc.is_subclass_of(class),
                "{class:?}"
            );
        }
        let wide = release.class(class::VReg_128);
        assert_eq!(wide.sub_register_class(sub::SUB1), Some(class::VGPR_32));
        assert!(wide.supports(sub::SUB3) && !wide.supports(sub::SUB4));
        assert_eq!(release.class(class::VS_32).common_subclass(class::AV_32), Some(class::VGPR_32));
    }
}

#[test]
fn an_opcode_has_named_operands_and_siblings() {
    for release in Release::ALL {
        let target = target(release.number(), "gfx900", "");
        let desc = target.desc(op::V_ADD_CO_U32_e64);
        assert_eq!(release.opcode("V_ADD_CO_U32_e64"), Some(op::V_ADD_CO_U32_e64));
        assert_eq!(
            (desc.num_defs(), desc.index_of(OpName::Src0), desc.implicit_uses()),
            (2, Some(2), &[reg::EXEC][..])
        );
        assert_eq!(
            target.sibling(op::V_ADD_CO_U32_e64, OpcodeMap::E32),
            Some(op::V_ADD_CO_U32_e32)
        );
        assert_eq!(target.commuted(op::V_SUB_F32_e32), Some(op::V_SUBREV_F32_e32));
        assert!(target.has_encoding(op::V_ADD_U32_e32) && !target.has_encoding(op::V_LSHL_B32_e32));
    }
}

#[test]
fn features_follow_the_processor_and_the_list() {
    for release in 18..=22 {
        assert_eq!(target(release, "gfx1100", "").wave_size(), 32);
        assert_eq!(target(release, "gfx1100", "+wavefrontsize64").wave_size(), 64);
        assert_eq!(target(release, "", "").generation(), Generation::Gfx7);
        assert!(target(release, "gfx942", "").uses_flat_scratch());
        assert!(
            !target(release, "gfx900", "+enable-flat-scratch,-enable-flat-scratch")
                .uses_flat_scratch()
        );
    }
    let unknown = Target::new(Release::ALL[0], "amdgcn", "gfx950", "");
    assert_eq!(unknown, Err(TargetError::UnknownProcessor("gfx950".into())));
}

#[test]
fn only_an_overloaded_intrinsic_takes_a_suffix() {
    for release in Release::ALL {
        assert_eq!(release.intrinsic("llvm.amdgcn.rcp.f32"), Some(intrinsic::AMDGCN_RCP));
        assert_eq!(release.intrinsic("llvm.amdgcn.s.barrier.f32"), None);
    }
}
