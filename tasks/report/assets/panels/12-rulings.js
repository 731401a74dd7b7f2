trialPanels.push(({ rulings }) => {
  if (!rulings.length) return null;
  const severalJudges = new Set(rulings.map((ruling) => ruling.check_name)).size > 1;
  return panel("Facts", lines(distinctAttempts(rulings).map((ruling) => [
    ruling.stated ? chip("pass", "stated") : chip("fail", "missed"),
    el("span", {},
      textAt(ruling.fact), " ",
      quiet(dotted(severalJudges && ruling.check_name, ruling.attempt === "final" && "final attempt")),
      ruling.quote == null ? null : el("blockquote", {}, textAt(ruling.quote))),
  ])));
});
