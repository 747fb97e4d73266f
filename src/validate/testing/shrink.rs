//! Makes an input that shows a fault as small as it can: one lane, few values, many zeros.

use super::inputs::Input;
use super::referee::{Referee, Ruling};
use crate::run::trial::lanes_in;
use crate::validate::{BEFORE, Doubt};

/// The most instructions that it runs.
const MOST_STEPS: u64 = 300_000;

struct Shrinker<'r, 'a> {
    referee: &'r mut Referee<'a>,
    best: Input,
    last_step: u64,
}

pub fn smallest(referee: &mut Referee, input: Input) -> Result<Input, Doubt> {
    let last_step = referee.steps + MOST_STEPS;
    let mut it = Shrinker { referee, best: input, last_step };
    it.lanes()?;
    it.memory()?;
    it.values()?;
    it.try_change(|input| input.seed = 1)?;
    Ok(it.best)
}

impl Shrinker<'_, '_> {
    /// Keeps the change if the fault still shows, and says whether it did.
    fn try_change(&mut self, change: impl FnOnce(&mut Input)) -> Result<bool, Doubt> {
        let mut input = self.best.clone();
        change(&mut input);
        if input == self.best {
            return Ok(true);
        }
        let shows = self.referee.steps < self.last_step
            && matches!(self.referee.rule(&input)?, Ruling::Differ(_));
        if shows {
            self.best = input;
        }
        Ok(shows)
    }

    fn lanes(&mut self) -> Result<(), Doubt> {
        self.try_change(|input| input.workgroups = [1; 3])?;
        if self.referee.subjects[BEFORE].needs_whole_waves() {
            return Ok(());
        }
        let cx = self.referee.sides[BEFORE].cx;
        if let Some(size) =
            self.best.workgroup_size.filter(|_| cx.ir.required_work_group_size.is_none())
        {
            let (least, items) = (crate::run::work_items(&cx).0 as u32, size.iter().product());
            for fewer in
                (0..).map(|power| 1 << power).take_while(|&it| it < items).filter(|&it| it >= least)
            {
                if self.try_change(|input| input.workgroup_size = Some([fewer, 1, 1]))? {
                    break;
                }
            }
        }
        let Some((reg, _)) = self.best.exec else { return Ok(()) };
        for width in [32, 16, 8, 4, 2, 1] {
            for start in (0..64).step_by(width) {
                let fewer =
                    self.best.exec.map_or(0, |it| it.1) & !(u64::MAX >> (64 - width) << start);
                if fewer != 0 {
                    self.try_change(|input| input.exec = Some((reg, fewer)))?;
                }
            }
        }
        // The lanes that are left move to the front, with their values.
        let lanes: Vec<usize> = lanes_in(self.best.exec.map_or(0, |it| it.1)).collect();
        self.try_change(|input| {
            input.exec = Some((reg, u64::MAX >> (64 - lanes.len())));
            for (_, values) in &mut input.registers {
                *values = lanes
                    .iter()
                    .map(|lane| values[lane % values.len()])
                    .take(values.len())
                    .collect();
            }
        })
        .map(drop)
    }

    fn memory(&mut self) -> Result<(), Doubt> {
        let mut choices = vec![0, 1];
        choices.extend(self.best.fill.iter().take(8));
        for only in choices {
            if self.try_change(|input| input.fill = vec![only])? {
                return Ok(());
            }
        }
        if !self.try_change(|input| input.fill.clear())? {
            while self.best.fill.len() > 2
                && self.try_change(|input| input.fill.truncate(input.fill.len() / 2))?
            {}
        }
        Ok(())
    }

    fn values(&mut self) -> Result<(), Doubt> {
        let first = self.best.exec.map_or(0, |it| it.1.trailing_zeros() as usize);
        for index in 0..self.best.registers.len() {
            let values = &self.best.registers[index].1;
            let own = values[first % values.len()];
            for only in [0, 1, own & 0xff, own & 0xffff_0000, own] {
                if self.try_change(|input| input.registers[index].1 = vec![only])? {
                    break;
                }
            }
        }
        for index in 0..self.best.arguments.len() {
            // A pointer stays, lest two come to alias.
            let is_buffer = |bytes: &[u8]| bytes.len() == 8 && bytes[..4] == [0; 4];
            if !is_buffer(&self.best.arguments[index]) {
                for kept in 0..2 {
                    if self.try_change(|input| {
                        input.arguments[index].iter_mut().skip(kept).for_each(|it| *it = 0)
                    })? {
                        break;
                    }
                }
            }
        }
        Ok(())
    }
}
