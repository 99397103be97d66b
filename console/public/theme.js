// Blocks the first paint, so that the other theme never shows. The content security policy forbids it inline.
function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("roost.theme") ?? "system";
}
applyTheme();
addEventListener("storage", applyTheme);
