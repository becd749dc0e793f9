// Keeps the list of downloads current while the page is in view.
const list = document.getElementById("downloads");
let shown = "";

async function refresh() {
  if (!document.hidden) {
    // A page that was opened with a password in its address cannot fetch a relative one.
    const source = new URL(list.dataset.source, location.origin + location.pathname);
    const reply = await fetch(source).catch(() => null);
    if (reply?.status === 401) {
      list.classList.add("lapsed");
      return;
    }
    const html = reply?.ok ? await reply.text().catch(() => null) : null;
    list.classList.toggle("lapsed", html === null);
    if (html !== null && html !== shown) {
      list.innerHTML = shown = html;
    }
  }
  setTimeout(refresh, 1000);
}

setTimeout(refresh, 1000);
