//! The part of asdlc that runs inside its sandbox.
