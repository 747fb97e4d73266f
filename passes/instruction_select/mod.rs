//! instruction_select
