//! What a sandbox has to know about the JVM, Maven and Gradle.

use asdlc_guest::Layout;
use asdlc_guest::languages::{ExtendedVariable, FolderRule, LanguageData};

use crate::ecosystems::interface::{SandboxNeeds, folder_beside, tool_home};

pub static NEEDS: SandboxNeeds =
    SandboxNeeds { unsafe_to_inherit: &[], interpreted_extensions: &[], inform_guest };

fn inform_guest(layout: &Layout, data: &mut LanguageData) {
    data.untracked.by_products.push("/target/".into());
    data.untracked.caches.extend([
        folder_beside("target", "pom.xml"),
        FolderRule::Named(".gradle".into()),
        folder_beside("build", "build.gradle"),
        folder_beside("build", "build.gradle.kts"),
    ]);

    let confinement = &mut data.confinement;
    confinement.tool_homes.push(tool_home("MAVEN_USER_HOME", ".m2"));
    confinement.tool_homes.push(tool_home("GRADLE_RO_DEP_CACHE", ".gradle/caches"));
    confinement.removed_variables.push("GRADLE_USER_HOME".into());
    // The JVM reads neither HOME nor TMPDIR.
    let home = layout.confined_home();
    let temporary = layout.confined_temporary();
    confinement.extended_variables.push(ExtendedVariable {
        name: "JAVA_TOOL_OPTIONS".into(),
        prefix: String::new(),
        suffix: format!(" -Duser.home={home} -Djava.io.tmpdir={temporary}"),
    });
    // Maven itself keeps the user's settings and repository.
    if let Some(own_home) = std::env::home_dir() {
        confinement.extended_variables.push(ExtendedVariable {
            name: "MAVEN_OPTS".into(),
            prefix: format!("-Duser.home={} ", own_home.display()),
            suffix: String::new(),
        });
    }
}
