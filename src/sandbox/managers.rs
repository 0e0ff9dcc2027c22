// SHIM: an empty module, until its line in mod.rs goes.
