trialPanels.push(({ checks }) => {
  if (!checks.length) return null;
  return panel("Checks", lines(distinctAttempts(checks).map((check) => [
    chip(check.status),
    el("span", {},
      el("b", {}, check.check_name), " ",
      quiet(dotted(check.layer, check.attempt === "final" && "final attempt")),
      el("p", {}, textAt(check.message))),
  ])));
});
