//! The data layout that llc puts into every module that it writes.

use super::Release;

impl Release {
    pub fn data_layout(self) -> String {
        let mangling = if self.since(22) { "-m:e" } else { "" };
        let resource_index = if self.since(21) { ":128:48" } else { "" };
        format!(
            "e{mangling}-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32\
             -p7:160:256:256:32-p8:128:128{resource_index}-p9:192:256:256:32-i64:64-v16:16-v24:32\
             -v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32\
             -A5-G1-ni:7:8:9"
        )
    }
}
