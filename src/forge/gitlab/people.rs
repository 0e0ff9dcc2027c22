//! Who is who: the token's owner, bots, and members' roles.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;
use serde::Deserialize;

use super::project::Project;
use crate::review::Account;
use crate::support::url;

/// The lowest role that may push.
const DEVELOPER: u32 = 30;

/// The accounts around one project. Each answer about them holds for one run.
pub struct People {
    project: Arc<Project>,
    viewer: OnceLock<Profile>,
    accounts: Mutex<HashMap<u64, Option<Account>>>,
    developers: Mutex<HashMap<u64, bool>>,
}

/// An author, as a note or a merge request names it. Neither says whether it is a bot.
#[derive(Clone, Copy, Deserialize)]
pub struct User {
    pub id: u64,
}

#[derive(Deserialize)]
pub struct Profile {
    pub id: u64,
    username: String,
    /// The user behind a project's or a group's token, a service account, or one of GitLab's own.
    bot: bool,
    #[serde(default)]
    is_admin: bool,
}

#[derive(Deserialize)]
struct Member {
    access_level: u32,
    /// `awaiting` until an owner has let them in.
    membership_state: Option<String>,
}

impl Profile {
    fn account(&self) -> Account {
        Account { login: format!("{}{}", self.username, if self.bot { "[bot]" } else { "" }) }
    }
}

impl People {
    pub fn of(project: Arc<Project>) -> People {
        People {
            project,
            viewer: OnceLock::new(),
            accounts: Mutex::default(),
            developers: Mutex::default(),
        }
    }

    /// The token's owner.
    pub fn viewer(&self) -> Result<&Profile> {
        if let Some(viewer) = self.viewer.get() {
            return Ok(viewer);
        }
        let viewer: Profile = self.project.api.read("user", "find the token's owner")?;
        self.accounts.lock().unwrap().insert(viewer.id, Some(viewer.account()));
        Ok(self.viewer.get_or_init(|| viewer))
    }

    pub fn may_push(&self) -> Result<bool> {
        let viewer = self.viewer()?;
        Ok(viewer.is_admin || self.is_developer(viewer.id)?)
    }

    /// The account of `user`, or `None` for a deleted account.
    pub fn account(&self, user: Option<User>) -> Result<Option<Account>> {
        let Some(User { id }) = user else { return Ok(None) };
        if let Some(known) = self.accounts.lock().unwrap().get(&id) {
            return Ok(known.clone());
        }
        let profile: Option<Profile> =
            self.project.api.find(&format!("users/{id}"), "read a profile")?;
        let account = profile.as_ref().map(Profile::account);
        self.accounts.lock().unwrap().insert(id, account.clone());
        Ok(account)
    }

    /// The id of an account that this project's pages have shown.
    pub fn known_id(&self, account: &Account) -> Option<u64> {
        let accounts = self.accounts.lock().unwrap();
        accounts.iter().find(|(_, it)| it.as_ref() == Some(account)).map(|(id, _)| *id)
    }

    /// Whether its role is Developer or above: here, in a group above, or in an invited group.
    pub fn has_developer(&self, account: &Account) -> Result<bool> {
        if let Some(id) = self.known_id(account) {
            return self.is_developer(id);
        }
        let name = url::encode_path(account.bot_name().unwrap_or(&account.login));
        let named: Vec<User> =
            self.project.api.read(&format!("users?username={name}"), "find a user")?;
        named.first().map_or(Ok(false), |user| self.is_developer(user.id))
    }

    fn is_developer(&self, id: u64) -> Result<bool> {
        if let Some(known) = self.developers.lock().unwrap().get(&id) {
            return Ok(*known);
        }
        let member: Option<Member> = self
            .project
            .api
            .find(&self.project.route(&format!("members/all/{id}"))?, "check a member's role")?;
        let is_developer = member.is_some_and(|it| {
            it.access_level >= DEVELOPER && it.membership_state.is_none_or(|it| it == "active")
        });
        self.developers.lock().unwrap().insert(id, is_developer);
        Ok(is_developer)
    }
}
