# Writes power.json, for test_power.py. Run it in this folder: Rscript power.R
# pwr's own root finder stops at about four digits, so roots are refined here on its power.
suppressMessages({library(pwr); library(jsonlite)})

# pwr.f2.test takes the noncentrality to be f2 * (u + v + 1), and not f2 times the rows.
factorial_term <- function(cells, df, n, f, alpha) {
  df_resid <- cells * (n - 1)
  pwr.f2.test(df, df_resid, f^2 * cells * n / (df + df_resid + 1), alpha)
}

power_of <- function(case, n = case$n, effect = case$effect) with(case, {
  side <- sub("-", ".", alternative)
  type <- c(ttest = "two.sample", paired = "paired", one_sample = "one.sample")[test]
  function(n, effect) switch(test,
    anova = if (is.null(case$df)) pwr.anova.test(groups, n, effect, alpha)
            else factorial_term(groups, df, n, effect, alpha),
    chisq = pwr.chisq.test(effect, n, df, alpha),
    correlation = pwr.r.test(n, effect, alpha, alternative = side),
    proportions = power.prop.test(n, first, effect, alpha,
                                  alternative = if (side == "two.sided") side else "one.sided"),
    pwr.t.test(n, effect, alpha, type = type, alternative = side))$power
})(n, effect)

solved <- function(test, effect, n, target, alternative = "two-sided", alpha = 0.05, ...) {
  case <- list(test = test, effect = effect, n = n, target = target, alternative = alternative,
               alpha = alpha, ...)
  root <- function(f, ends) uniroot(function(x) f(x) - target, sort(ends), tol = 1e-13)$root
  ends <- if (test == "proportions") c(case$first, if (effect > case$first) 1 else 0)
          else sign(effect) * c(1e-6, if (test == "correlation") 0.999 else 5)
  c(case, list(power = power_of(case),
               needed = ceiling(root(function(x) power_of(case, n = x), c(4, 1e8))),
               detected = root(function(x) power_of(case, effect = x), ends)))
}

cases <- list(
  solved("ttest", 0.5, 30, 0.8), solved("ttest", 0.02, 9000, 0.9, alpha = 0.01),
  solved("ttest", 0.8, 12, 0.95, "greater"), solved("ttest", -0.3, 80, 0.8, "less"),
  solved("ttest", 0.1, 5000, 0.8, alpha = 5e-8), solved("paired", 0.4, 25, 0.8),
  solved("paired", 1.1, 6, 0.9, "greater"), solved("one_sample", 0.2, 60, 0.8, alpha = 0.1),
  solved("one_sample", -0.6, 10, 0.7, "less"), solved("anova", 0.25, 20, 0.8, groups = 4),
  solved("anova", 0.1, 200, 0.9, alpha = 0.01, groups = 7), solved("correlation", 0.3, 50, 0.8),
  solved("correlation", 0.1, 400, 0.9, "greater"), solved("correlation", -0.6, 12, 0.8, "less"),
  solved("chisq", 0.3, 100, 0.8, df = 3), solved("chisq", 0.1, 500, 0.95, alpha = 0.001, df = 12),
  solved("proportions", 0.75, 50, 0.9, first = 0.5),
  solved("proportions", 0.021, 100000, 0.8, first = 0.02),
  solved("proportions", 0.4, 200, 0.8, "greater", first = 0.3),
  solved("proportions", 0.2, 200, 0.8, "less", first = 0.3),
  solved("anova", 0.3, 10, 0.8, groups = 6, df = 2),
  solved("anova", 0.15, 8, 0.9, alpha = 0.01, groups = 24, df = 1))
lines <- paste(sapply(cases, toJSON, auto_unbox = TRUE, digits = I(12)), collapse = ",\n")
writeLines(sprintf('{"source": "R %s, pwr %s",\n"cases": [\n%s\n]}', getRversion(),
                   packageVersion("pwr"), lines), "power.json")
