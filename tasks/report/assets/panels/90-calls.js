trialPanels.push(({ calls }) => {
  if (!calls.length) return null;
  const tokens = (call) => [
    `${grouped(call.input_tokens)} in`,
    `${grouped(call.cache_read_tokens)} cache read`,
    `${grouped(call.cache_write_tokens)} cache write`,
    `${grouped(call.output_tokens)} out`,
  ].join(", ");
  const body = (title, number) =>
    fold({ className: "raw" }, el("summary", {}, title), () => block(textAt(number)));
  return panel("Calls", lines(calls.map((call) => [
    chip(call.error == null ? "tag" : "error", call.role),
    el("span", {},
      dotted(call.model, call.http_status && `HTTP ${call.http_status}`, call.stop_reason,
        call.seconds, call.cost_usd ?? "cost unknown"),
      el("p", { className: "quiet" }, textAt(call.error) ?? `Tokens: ${tokens(call)}`),
      body("Raw request", call.request), body("Raw response", call.response)),
  ])));
});
