// Under `report --watch`, loads the page again once the server has another version of it.
const POLL_MS = 100;

async function followServer() {
  const response = await fetch("/", { method: "HEAD" }).catch(() => null);
  byId("stopped").hidden = Boolean(response?.ok);
  if (!response?.ok) return setTimeout(followServer, 10 * POLL_MS);
  if (response.headers.get("ETag") === byId("version").dataset.tag) return setTimeout(followServer, POLL_MS);
  // The new rules could open with another case, other axes or another turn.
  if (OUTPUTS.length) {
    const axes = [...document.querySelectorAll("[id$=axes]:not([hidden]) select")].map(({ id, value }) => [id, value]);
    const turn = surface.kind === "solid" ? `${chosenTurn()}` : null;
    state = merged([...axes.filter(([, name]) => name), ["output", chosenOutput().name], ["turn", turn]]);
    history.replaceState(OWN, "", `#${state}`);
  }
  return location.reload();
}

followServer();
