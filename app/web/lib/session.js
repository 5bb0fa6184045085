// Who is signed in. The key lasts as long as the tab, and is never put in an address or a cookie.

const STORED = "voxseek.key";

class Session extends EventTarget {
  caller = null;

  get key() {
    return sessionStorage.getItem(STORED);
  }

  get mayWrite() {
    return ["write", "admin"].includes(this.caller?.scope);
  }

  get headers() {
    return this.key ? { Authorization: `Bearer ${this.key}` } : {};
  }

  signIn(key) {
    sessionStorage.setItem(STORED, key);
  }

  /** Reloading drops every name, clip and upload that the page holds. */
  signOut() {
    sessionStorage.removeItem(STORED);
    history.replaceState(null, "", location.pathname);
    location.reload();
  }

  refuse() {
    if (!this.caller) return;
    this.caller = null;
    this.dispatchEvent(new Event("refused"));
  }
}

export const session = new Session();
