//! What stops a wave.

/// The message is a whole clause.
#[derive(Clone, Debug)]
pub struct Fault(pub Box<Details>);

#[derive(Clone, Debug)]
pub struct Details {
    pub message: String,
    pub lane: Option<usize>,
    pub help: Option<&'static str>,
    pub blame: Blame,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    Program,
    Trap,
    /// It has run out of steps.
    Limit,
    /// The lanes differ in a value that the wave needs one of.
    Divergence,
    /// The program may well be right.
    Model,
}

impl Fault {
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            message: message.into(),
            lane: None,
            help: None,
            blame: Blame::Program,
        }))
    }

    pub fn unmodelled(message: impl Into<String>) -> Self {
        Self::new(message).blame(Blame::Model)
    }

    pub fn blame(mut self, blame: Blame) -> Self {
        self.0.blame = blame;
        self
    }

    pub fn undefined(what: &str) -> Self {
        Self::new(format!("{what} depends on a value that was never written"))
    }

    pub fn in_lane(mut self, lane: impl Into<Option<usize>>) -> Self {
        self.0.lane = lane.into();
        self
    }

    pub fn help(mut self, help: &'static str) -> Self {
        self.0.help = Some(help);
        self
    }
}
