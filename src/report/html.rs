//! The report as one self-contained page.

use askama::Template;

use super::live::Live;
use super::plot::{self, Plot};
use super::wording::Group;
use super::{FramePicture, Report};

/// Styles [`FramePicture::html`]. The page defines `--muted` and `--line`.
pub const FRAME_CSS: &str = include_str!("frame.css");

#[derive(Template)]
#[template(path = "page.html", config = "src/report/askama.toml")]
struct Page<'a> {
    title: &'a str,
    report: &'a Report,
}

#[derive(Template)]
#[template(path = "frame.html", config = "src/report/askama.toml")]
struct Drawing<'a> {
    frame: &'a FramePicture,
}

#[derive(Template)]
#[template(path = "pressure.html", config = "src/report/askama.toml")]
struct Chart<'a> {
    live: &'a Live,
    plot: Plot<'a>,
}

impl Live {
    fn html(&self) -> askama::Result<String> {
        Chart { live: self, plot: Plot::of(self) }.render()
    }
}

impl Report {
    pub fn html(&self, title: &str) -> askama::Result<String> {
        Page { title, report: self }.render()
    }
}

impl FramePicture {
    /// A fragment, in which names from the input are escaped.
    pub fn html(&self) -> askama::Result<String> {
        Drawing { frame: self }.render()
    }
}

impl Group {
    fn class(self) -> &'static str {
        match self {
            Self::Saved => "saved",
            Self::WholeWave => "wwm",
            Self::Spill => "spill",
            Self::Object => "object",
            Self::Unused => "unused",
        }
    }
}
