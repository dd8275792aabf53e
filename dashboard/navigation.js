// Follows links and charts' marks without loading the app again. Streamlit then reads the address, as after Back.
if (!window.flopwatchNavigates) {
  window.flopwatchNavigates = true;
  const move = () => window.dispatchEvent(new PopStateEvent("popstate"));

  // A field hands over its text just after it loses the focus. The page must not move on before that.
  const HANDOVER_MS = 250;
  let hasTyped = false;
  document.addEventListener("input", (event) => (hasTyped ||= event.target.role !== "combobox"), true);
  window.addEventListener(
    "popstate",
    (event) => {
      if (!hasTyped) return;
      hasTyped = false;
      event.stopImmediatePropagation();
      document.activeElement?.blur();
      setTimeout(move, HANDOVER_MS);
    },
    true,
  );

  document.addEventListener(
    "click",
    (event) => {
      const anchor = event.target.closest("a[data-page]");
      // Vega keeps each mark's properties on its element.
      const href = anchor ? anchor.getAttribute("href") : event.target.__data__?.href;
      const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
      if (!href || (anchor && wantsNewTab)) return;
      event.preventDefault();
      event.stopPropagation();
      const target = new URL(href, location.href);
      if (wantsNewTab) return void window.open(target);
      if (target.hash) return void document.getElementById(target.hash.slice(1))?.scrollIntoView();
      if (target.href === location.href) return;
      const staysInPlace = !anchor && target.pathname === location.pathname;
      history.pushState({}, "", target);
      move();
      if (!staysInPlace) document.querySelector("[data-testid=stMain]")?.scrollTo(0, 0);
    },
    true,
  );
}
