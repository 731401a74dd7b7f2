trialPanels.push(({ events }) => {
  if (!events.length) return null;
  return panel("Events", lines(events.map((event) => [
    chip("tag", `${event.seq} ${event.actor}`),
    el("span", {},
      el("b", {}, event.kind), " ", dotted(event.name, event.code),
      event.detail == null ? null : block(textAt(event.detail))),
  ])));
});
