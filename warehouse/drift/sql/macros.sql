create temp macro log_choose(n, k) as lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);

-- If nothing changed, a night's `judged` trials of a case are a random draw from `all_judged`,
-- of which `all_passed` passed. This is the hypergeometric chance that `passed` of them pass,
create temp macro chance_of(passed, judged, all_passed, all_judged) as exp(
    log_choose(judged, passed) + log_choose(all_judged - judged, all_passed - passed)
    - log_choose(all_judged, all_passed)
);

-- how far that count lies above its expectation,
create temp macro surplus(passed, judged, all_passed, all_judged) as
    passed - judged * all_passed / all_judged;

-- and its variance.
create temp macro spread(judged, all_passed, all_judged) as
    judged * (all_judged - judged) * all_passed * (all_judged - all_passed)
    / (all_judged * all_judged * greatest(all_judged - 1, 1))
