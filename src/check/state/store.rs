//! What each place holds. Copies of a [`Store`] share what neither has changed, so a branch costs
//! little.

use std::num::NonZeroU32;
use std::rc::Rc;

use super::history::Writer;
use super::places::Place;
use crate::check::values::value::Value;

/// The lanes of the widest wave.
pub const LANES: usize = 64;

/// A scalar, or one class of lanes of a vector register or of a dword of scratch memory.
#[derive(Clone, Debug, Default)]
pub struct Cell {
    /// The value of every lane that was not written by its number.
    pub value: Value,
    /// Every lane, if any was.
    pub lanes: Option<Rc<[Value; LANES]>>,
    /// For messages. A write of this cell to another place counts as a copy of that one.
    pub writer: Option<Writer>,
}

/// A step's place in the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StepId(NonZeroU32);

impl StepId {
    pub fn at(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

impl PartialEq for Cell {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value && self.lanes == other.lanes
    }
}

impl From<Value> for Cell {
    fn from(value: Value) -> Self {
        Self { value, ..Self::default() }
    }
}

impl Cell {
    pub fn lane(&self, lane: usize) -> Value {
        self.lanes.as_ref().map_or(self.value, |lanes| lanes[lane % LANES])
    }

    pub fn set_lane(&mut self, lane: usize, value: Value) {
        let lanes = Rc::make_mut(self.lanes.get_or_insert_with(|| Rc::new([self.value; LANES])));
        lanes[lane % LANES] = value;
        if value == self.value {
            self.simplify();
        }
    }

    fn simplify(&mut self) {
        self.lanes.take_if(|lanes| lanes.iter().all(|&lane| lane == self.value));
    }

    /// Combines cells lane by lane.
    pub fn combine<const N: usize>(
        cells: [&Self; N],
        mut combine: impl FnMut([Value; N]) -> Value,
    ) -> Self {
        let usual = cells.map(|cell| cell.value);
        let mut combined = Self::from(combine(usual));
        if cells.iter().any(|cell| cell.lanes.is_some()) {
            combined.lanes = Some(Rc::new(std::array::from_fn(|lane| {
                match cells.map(|cell| cell.lane(lane)) {
                    values if values == usual => combined.value,
                    values => combine(values),
                }
            })));
            combined.simplify();
        }
        combined
    }
}

/// The numbers of the lanes in `mask`.
pub fn lanes_of(mask: u64) -> impl Iterator<Item = usize> {
    let rest = std::iter::successors(Some(mask), |&mask| Some(mask & mask.wrapping_sub(1)));
    rest.take_while(|&mask| mask != 0).map(|mask| mask.trailing_zeros() as usize)
}

const CHUNK: usize = 16;
const PAGE: usize = 64;
type Chunk = [Cell; CHUNK];
type Page = [Option<Rc<Chunk>>; PAGE];

/// A place that was never set is undefined.
#[derive(Clone, Default)]
pub struct Store {
    pages: Vec<Option<Rc<Page>>>,
    undefined: Cell,
}

impl Store {
    #[inline]
    pub fn get(&self, place: Place) -> &Cell {
        let chunk = self.chunk(place.index() / CHUNK);
        chunk.map_or(&self.undefined, |chunk| &chunk[place.index() % CHUNK])
    }

    #[inline]
    fn chunk(&self, index: usize) -> Option<&Rc<Chunk>> {
        self.pages.get(index / PAGE)?.as_ref()?[index % PAGE].as_ref()
    }

    #[inline]
    pub fn get_mut(&mut self, place: Place) -> &mut Cell {
        let chunk = place.index() / CHUNK;
        if self.pages.len() <= chunk / PAGE {
            self.pages.resize(chunk / PAGE + 1, None);
        }
        let page = Rc::make_mut(
            self.pages[chunk / PAGE].get_or_insert_with(|| Rc::new([const { None }; PAGE])),
        );
        &mut Rc::make_mut(page[chunk % PAGE].get_or_insert_default())[place.index() % CHUNK]
    }

    pub fn set(&mut self, place: Place, cell: Cell) {
        *self.get_mut(place) = cell;
    }

    /// The places at which the two differ, in order.
    pub fn differences(&self, other: &Self) -> Vec<Place> {
        let page = |store: &Self, index: usize| store.pages.get(index)?.as_ref().map(Rc::as_ptr);
        (0..self.pages.len().max(other.pages.len()))
            .filter(|&index| page(self, index) != page(other, index))
            .flat_map(|index| index * PAGE..(index + 1) * PAGE)
            .filter(|&index| {
                self.chunk(index).map(Rc::as_ptr) != other.chunk(index).map(Rc::as_ptr)
            })
            .flat_map(|index| (index * CHUNK..(index + 1) * CHUNK).map(Place::at))
            .filter(|&place| self.get(place) != other.get(place))
            .collect()
    }
}
