//! regbankselect
