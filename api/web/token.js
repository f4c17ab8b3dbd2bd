// The dialog that asks for the token, and changes that need it.
import { Problem, send, token } from "./api.js";
import { byId } from "./dom.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("token-dialog"));
const input = /** @type {HTMLInputElement} */ (byId("token-input"));
const button = byId("token-button");

function showState() {
  button.textContent = token.get() ? "Forget token" : "Enter token";
}

/** Resolves to whether a token was entered.
 * @param {string} [problem] @returns {Promise<boolean>} */
export function askForToken(problem = "") {
  token.forget();
  showState();
  byId("token-problem").textContent = problem;
  if (!dialog.open) dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(Boolean(token.get())), { once: true });
  });
}

/** Sends a request that needs the token, and asks for one until the daemon takes it or the user gives up.
 * @param {string} method @param {string} path @param {object} [body] @returns {Promise<any>} */
export async function change(method, path, body) {
  let ready = Boolean(token.get()) || await askForToken();
  while (ready) {
    try {
      return await send(method, path, body);
    } catch (error) {
      if (!(error instanceof Problem && error.status === 401)) throw error;
      ready = await askForToken("The daemon refused that token.");
    }
  }
  throw new Problem(401, "Nothing was changed: this needs the token.");
}

byId("token-form").addEventListener("submit", (event) => {
  event.preventDefault();
  token.set(input.value.trim());
  input.value = "";
  showState();
  dialog.close();
});
byId("token-cancel").addEventListener("click", () => dialog.close());
button.addEventListener("click", () => {
  if (token.get()) token.forget();
  else askForToken();
  showState();
});
showState();
