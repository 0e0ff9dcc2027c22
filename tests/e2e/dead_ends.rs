//! What cannot succeed on a forge is found before an agent is called.
