// Adapts River UI to Weir. It runs before River UI's own module.
"use strict";

// Otherwise Zod tests whether eval is allowed, which violates the content security policy.
globalThis.__zod_globalConfig = { jitless: true };

// River UI replaces the page with an error boundary when an action fails, so a
// rejected action is reported here and its promise stays pending.
const fetchUnwrapped = globalThis.fetch;
globalThis.fetch = async (resource, options) => {
  const response = await fetchUnwrapped(resource, options);
  if (response.status === 401) {
    location.reload(); // shows the login page
  } else if (response.status === 403) {
    document.getElementById("weir-notice").textContent = `Nothing was changed: ${await response.text()}`;
  } else {
    return response;
  }
  return new Promise(() => {});
};
