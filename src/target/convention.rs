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
            _ if word.ends_with("cc") && word.len() > "cc".len() => Self::Other,
            _ => return None,
        })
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
