//! What is said on a pull request, by people and by asdlc. Nothing here knows a forge.

mod answers;
mod body;
mod conversation;
pub mod description;
mod suggestion;
mod visible;

pub use answers::read_answers;
pub use body::{Body, Marker, fenced, headline, inert, plain, with_links};
pub use conversation::{Account, Anchor, Check, Comment, Conversation, Thread};
pub use suggestion::{Placed, Suggestion, apply_suggestions};
pub use visible::visible;
