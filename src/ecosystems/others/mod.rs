//! The little that asdlc knows of the languages that it does not drive, such as Ruby, PHP and C.
//! Their tests run through `test.command`.

mod conventions;
mod detection;
mod file_names;
mod risk;

pub use self::conventions::*;
pub use self::detection::{Rival, is_manifest, outweighing};
pub use self::file_names::FILE_NAMES;
pub use self::risk::PATTERNS as RISK_PATTERNS;
