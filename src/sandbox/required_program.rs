//! The programs that a sandbox needs, and the packages that bring them.

/// A program that a sandbox needs, and where it comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tool {
    pub program: &'static str,
    pub source: Package,
}

/// What an image installs to get a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Package {
    /// The arguments of `apt-get install`.
    Apt(&'static str),
    /// A requirement, a colon, and the path of the program inside it.
    Wheel(&'static str),
    Npm(&'static str),
}

pub const GIT: Tool = Tool::apt("git", "git ca-certificates");
pub const PIP: Tool = Tool::apt("pip3", "python3-pip");
pub const NPM: Tool = Tool::apt("npm", "nodejs npm");

impl Tool {
    pub const fn apt(program: &'static str, packages: &'static str) -> Tool {
        Tool { program, source: Package::Apt(packages) }
    }

    /// The tool that installs this one, unless apt does.
    pub(super) fn installer(&self) -> Option<Tool> {
        match self.source {
            Package::Apt(_) => None,
            Package::Wheel(_) => Some(PIP),
            Package::Npm(_) => Some(NPM),
        }
    }

    pub(super) fn is_among(&self, programs: &[String]) -> bool {
        programs.iter().any(|program| program == self.program)
    }
}
