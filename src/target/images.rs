//! What image instructions and intrinsics take. Both spell it out in their names, in the same
//! words.

use super::{Generation, Intrinsic, Opcode, Target, feature};

/// The shape of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageDim {
    pub coordinates: usize,
    pub gradients: usize,
}

/// Each shape's name, coordinates and gradients, in the order of the `dim` operand's values.
const DIMS: [(&str, usize, usize); 8] = [
    ("1d", 1, 2),
    ("2d", 2, 4),
    ("3d", 3, 6),
    ("cube", 3, 4),
    ("1darray", 2, 2),
    ("2darray", 3, 4),
    ("2dmsaa", 3, 4),
    ("2darraymsaa", 4, 4),
];

impl ImageDim {
    pub fn from_operand(value: i64) -> Option<Self> {
        let &(_, coordinates, gradients) = DIMS.get(usize::try_from(value).ok()?)?;
        Some(Self { coordinates, gradients })
    }

    fn from_name(name: &str) -> Option<Self> {
        Self::from_operand(DIMS.iter().position(|&(known, ..)| known == name)? as i64)
    }
}

/// An operation such as `sample.c.d.o`, whatever the shape of the image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ImageOperation {
    pub store: bool,
    pub atomic: bool,
    /// A compare and swap, which takes two values.
    pub atomic_x2: bool,
    /// An atomic on a pair of 16-bit values.
    pub packed: bool,
    pub sampler: bool,
    /// Returns one channel of four texels.
    pub gather4: bool,
    pub no_return: bool,
    /// A ray query, whose address is no texel's.
    pub bvh: bool,
    /// How many of an offset, a bias and a depth come before the coordinates.
    pub extra_arguments: usize,
    pub gradients: bool,
    /// The gradients are 16 bits wide.
    pub g16: bool,
    pub coordinates: bool,
    /// A level of detail, a clamp or a mip level follows the coordinates.
    pub level: bool,
}

impl ImageOperation {
    fn from_words<'a>(words: impl Iterator<Item = &'a str>) -> Self {
        let mut found = Self { coordinates: true, ..Self::default() };
        for word in words {
            let is = |known: &str| word.eq_ignore_ascii_case(known);
            let is_any = |known: &[&str]| known.iter().copied().any(is);
            found.store |= is("store");
            found.atomic |= is("atomic");
            found.atomic_x2 |= is_any(&["cmpswap", "fcmpswap"]);
            found.packed |= is("pk");
            found.sampler |= is_any(&["sample", "gather4", "gather4h", "getlod", "lod"]);
            found.gather4 |= is_any(&["gather4", "gather4h", "msaa"]);
            // `msaa.load.x` reads one sample, like any load.
            found.gather4 &= !is("x");
            found.no_return |= is_any(&["store", "nortn"]);
            found.bvh |= is_any(&["bvh", "bvh64", "bvh8"]);
            found.extra_arguments += usize::from(is_any(&["o", "b", "c"]));
            found.gradients |= is_any(&["d", "cd"]);
            found.g16 |= is("g16");
            found.coordinates &= !is_any(&["getresinfo", "resinfo"]);
            found.level |= is_any(&["l", "cl", "mip", "getresinfo", "resinfo"]);
        }
        found
    }
}

/// Where an image intrinsic has its arguments, counted from its first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageInfo {
    pub operation: ImageOperation,
    /// None for an atomic.
    pub dmask: Option<usize>,
    pub vaddr_start: usize,
    pub gradient_start: usize,
    pub coord_start: usize,
    pub vaddr_end: usize,
}

impl Intrinsic {
    /// None unless it works on an image of a given shape.
    pub fn image(self) -> Option<ImageInfo> {
        let words = self.name().strip_prefix("llvm.amdgcn.image.")?.split('.');
        let dim = words.clone().find_map(ImageDim::from_name)?;
        let operation = ImageOperation::from_words(words);
        let count_if = |has: bool, count: usize| if has { count } else { 0 };
        let data =
            usize::from(operation.store || operation.atomic) + usize::from(operation.atomic_x2);
        let dmask = (!operation.atomic).then_some(data);
        let vaddr_start = data + usize::from(dmask.is_some());
        let gradient_start = vaddr_start + operation.extra_arguments;
        let coord_start = gradient_start + count_if(operation.gradients, dim.gradients);
        let vaddr_end = coord_start
            + count_if(operation.coordinates, dim.coordinates)
            + usize::from(operation.level);
        Some(ImageInfo { operation, dmask, vaddr_start, gradient_start, coord_start, vaddr_end })
    }
}

impl Opcode {
    pub fn image_operation(self) -> Option<ImageOperation> {
        Some(ImageOperation::from_words(self.name().strip_prefix("IMAGE_")?.split('_')))
    }
}

/// A ray query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RayIntersection {
    Single { is_64: bool, is_a16: bool, is_nsa: bool },
    Dual,
    Eight,
}

impl Target {
    /// How many registers a non-sequential address (NSA) can name.
    pub fn nsa_max_size(&self, operation: ImageOperation) -> u32 {
        match self.generation() {
            Generation::Gfx10 if self.has(feature::GFX10_3_INSTS) => 13,
            Generation::Gfx12 if operation.sampler => 4,
            _ => 5,
        }
    }

    /// The place of a query's machine opcode in LLVM 22's own list, which is how a
    /// `G_AMDGPU_BVH*_INTERSECT_RAY` names it.
    pub fn ray_opcode_number(&self, query: RayIntersection) -> i64 {
        let (first, is_nsa) = match query {
            RayIntersection::Single { is_64: true, is_a16: true, is_nsa } => (20321, is_nsa),
            RayIntersection::Single { is_64: true, is_a16: false, is_nsa } => (20326, is_nsa),
            RayIntersection::Eight => return 20331,
            RayIntersection::Dual => return 20332,
            RayIntersection::Single { is_64: false, is_a16: true, is_nsa } => (20333, is_nsa),
            RayIntersection::Single { is_64: false, is_a16: false, is_nsa } => (20338, is_nsa),
        };
        // Each has five encodings, in the order of their names.
        match (self.generation(), is_nsa) {
            (Generation::Gfx10, true) => first + 1,
            (Generation::Gfx11, true) => first + 2,
            (Generation::Gfx10, false) => first + 3,
            (Generation::Gfx11, false) => first + 4,
            _ => first,
        }
    }
}
