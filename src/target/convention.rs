//! The calling conventions that an IR function can name.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum CallingConv {
    #[default]
    C,
    Fast,
    Cold,
    Kernel,
    SpirKernel,
    Vs,
    Gs,
    Ps,
    Cs,
    Hs,
    Ls,
    Es,
    Gfx,
    GfxWholeWave,
    CsChain,
    CsChainPreserve,
    /// One that the AMDGPU back end gives no meaning.
    Other,
}

impl CallingConv {
    /// The convention that a word before an IR function's return type names, if it names one.
    pub fn from_keyword(word: &str) -> Option<Self> {
        Some(match word {
            "ccc" => Self::C,
            "fastcc" => Self::Fast,
            "coldcc" => Self::Cold,
            "amdgpu_kernel" => Self::Kernel,
            "spir_kernel" => Self::SpirKernel,
            "amdgpu_vs" => Self::Vs,
            "amdgpu_gs" => Self::Gs,
            "amdgpu_ps" => Self::Ps,
            "amdgpu_cs" => Self::Cs,
            "amdgpu_hs" => Self::Hs,
            "amdgpu_ls" => Self::Ls,
            "amdgpu_es" => Self::Es,
            "amdgpu_gfx" => Self::Gfx,
            "amdgpu_gfx_whole_wave" => Self::GfxWholeWave,
            "amdgpu_cs_chain" => Self::CsChain,
            "amdgpu_cs_chain_preserve" => Self::CsChainPreserve,
            "spir_func" | "ptx_kernel" | "ptx_device" => Self::Other,
            "cc" => return None,
            _ if let Some(Ok(number)) = word.strip_prefix("cc").map(str::parse) => {
                Self::from_number(number)
            }
            _ if word.ends_with("cc")
                || word.starts_with("amdgpu_")
                || word.starts_with("aarch64_") =>
            {
                Self::Other
            }
            _ => return None,
        })
    }

    /// The convention that `cc 91` names.
    pub fn from_number(number: u32) -> Self {
        match number {
            0 => Self::C,
            8 => Self::Fast,
            9 => Self::Cold,
            76 => Self::SpirKernel,
            87 => Self::Vs,
            88 => Self::Gs,
            89 => Self::Ps,
            90 => Self::Cs,
            91 => Self::Kernel,
            93 => Self::Hs,
            95 => Self::Ls,
            96 => Self::Es,
            100 => Self::Gfx,
            104 => Self::CsChain,
            105 => Self::CsChainPreserve,
            124 => Self::GfxWholeWave,
            _ => Self::Other,
        }
    }

    /// Started by the hardware, so that it has no caller.
    pub fn is_entry(self) -> bool {
        self.is_kernel() || (self.is_shader() && !self.is_chain())
    }

    pub fn is_kernel(self) -> bool {
        matches!(self, Self::Kernel | Self::SpirKernel)
    }

    /// Chain functions count as shaders.
    pub fn is_shader(self) -> bool {
        matches!(self, Self::Vs | Self::Gs | Self::Ps | Self::Cs | Self::Hs | Self::Ls | Self::Es)
            || self.is_chain()
    }

    pub fn is_graphics(self) -> bool {
        self.is_shader() || matches!(self, Self::Gfx | Self::GfxWholeWave)
    }

    /// Everything but the graphics stages and the functions that they call.
    pub fn is_compute(self) -> bool {
        !self.is_graphics() || self == Self::Cs
    }

    pub fn is_chain(self) -> bool {
        matches!(self, Self::CsChain | Self::CsChainPreserve)
    }
}
