trialPanels.push(({ events }) => {
  // What an agent merely emitted was never put to the user.
  const turns = events.filter(({ actor, kind, emitted }) =>
    kind === "question" ? !emitted : kind === "answer" && actor === "human");
  if (!turns.length) return null;
  return panel("Dialogue", el("ul", { className: "dialogue" }, turns.map((turn) =>
    el("li", { className: turn.kind },
      quiet(turn.kind === "question" ? "Target" : dotted("User", turn.code === "unknown" && "no answer known")),
      el("p", {}, textAt(turn.detail))))));
});
