expect_refused <- function(code, pattern) {
  testthat::expect_error(code, pattern, class = "fstbayes_error_input")
}

test_that("stepping stones have the right neighbours", {
  expect_equal(unname(stepping_stone(3, 0.2)),
               rbind(c(0.9, 0.1, 0), c(0.1, 0.8, 0.1), c(0, 0.1, 0.9)))
  expect_equal(unname(stepping_stone(4, 0.2, wrap = TRUE)[1, ]), c(0.8, 0.1, 0, 0.1))
  expect_equal(unname(stepping_stone(c(2, 3), 0.2)[2, ]), c(0.05, 0.85, 0.05, 0, 0.05, 0))
  torus <- unname(stepping_stone(c(3, 4), 0.2, wrap = TRUE))
  expect_identical(which(torus[1, ] == 0.05), c(2L, 4L, 5L, 9L))
  expect_equal(torus, t(torus))
  expect_identical(stepping_stone(c(1, 5), 0.1), stepping_stone(5, 0.1))
  expect_equal(c(stepping_stone(1, 0.1)), 1)
  expect_error(stepping_stone(c(1e3, 1e3), 0.1), class = "fstbayes_error_limit")
})

test_that("the mutation helpers give the stated rates", {
  expect_equal(unname(k_allele_mutation(4, 0.03)[2, ]), c(0.01, 0.97, 0.01, 0.01))
  expect_equal(unname(stepwise_mutation(4, 0.02)[1:2, ]),
               rbind(c(0.99, 0.01, 0, 0), c(0.01, 0.98, 0.01, 0)))
  model <- island_model(1, 1, 10, mutation = c(v21 = 1e-9, v12 = 3e-9))
  expect_equal(model$mean, c(A1 = 0.25, A2 = 0.75), tolerance = 1e-14)
})

test_that("sizes and regions are matched by name", {
  migration <- data.frame(X1 = c(0.9, 0.2), a.b = c(0.1, 0.8), row.names = c("1", "a b"))
  model <- migration_model(migration, c("a b" = 5, "1" = 70), 1e-3, regions = factor(c("n", "s")))
  expect_equal(as.data.frame(model), data.frame(
    region = c("n", "s"), population = c("1", "a b"), size = c(70, 5), immigration = c(0.1, 0.2),
    migrants = c(7, 1)
  ))
  expect_refused(migration_model(migration, c("1" = 5, "{b}" = 70), 1e-3), "a b.*\\{b\\}")
  expect_refused(migration_model(migration, c("1" = 5), 1e-3), "a b")
  expect_refused(migration_model(migration, 1:3, 1e-3), "has 3")
  expect_refused(migration_model(migration, c(10, NA), 1e-3), "a b")
  expect_refused(migration_model(migration, c(10, 0), 1e-3), "a b")
  expect_refused(migration_model(migration, "10", 1e-3), "numeric")
  expect_refused(migration_model(migration, 10, 1e-3, regions = c("n", NA)), "a b")
})

test_that("a bad matrix is refused, with the entry named", {
  good <- rbind(a = c(0.9, 0.1), "%s" = c(0.3, 0.7))
  refused <- function(rates, pattern) expect_refused(migration_model(rates, 9, 0.1), pattern)
  refused(t(good), "sums to 1.2.*backward")
  refused(good - diag(diag(good)), "diagonal")
  refused(replace(good, 2, -0.3), "Row 2 .*%s.*column 1.*-0.3")
  refused(replace(good, 3, NA), "Row 1.*column 2")
  refused(replace(good, 3, Inf), "Row 1.*column 2")
  refused(good[, c(1, 2, 2)], "square")
  refused(`colnames<-`(good, c("%s", "a")), "same order")
  refused(`rownames<-`(good, c("a", "a")), "own name")
  refused(data.frame(name = c("a", "b"), good), "row names")
  refused(0.1, "matrix")
  expect_refused(migration_model(good, 9, t(good)), "columns do sum to 1")
})

test_that("a model without one variable stationary state is refused", {
  refused <- function(rates, pattern) expect_refused(island_model(1, 1, 9, 0, 0, rates), pattern)
  refused(0, "no unique stationary state")
  refused(1, "no unique stationary state")
  refused(kronecker(diag(2), k_allele_mutation(2, 0.1)), "A1.*A3")
  refused(c(0.1, 0), "A2.*fixed")
  refused(c(0.1, -0.1), "v21")
  refused(rep(0.1, 3), "matrix")
})

test_that("island parameters are checked", {
  expect_refused(island_model(5, 1, 50, 0.04, 0.01, 1e-3), "m_within.*one population")
  expect_refused(island_model(1, 5, 50, 0.04, 0.01, 1e-3), "m_among.*one region")
  expect_refused(island_model(5, 5, 50, 0.6, 0.5, 1e-3), "1.1")
  expect_refused(island_model(5, 5, 50, -0.1, 0.01, 1e-3), "m_within")
  expect_refused(island_model(2.5, 5, 50, 0.1, 0.01, 1e-3), "regions")
  expect_refused(island_model(5, 5, 50, m_within = 0.1, mutation = 1e-3), "m_among")
  expect_refused(island_model(2, 1, c(50, 60), 0, 0.01, 1e-3), "migration_model")
  expect_identical(island_model(1, 5, 50, m_within = 0.1, mutation = 1e-3),
                   island_model(1, 5, 50, 0.1, 0, 1e-3))
})

test_that("a model prints and plots", {
  model <- island_model(2, 3, 1500, 0.04, 0.01, 1e-9, ploidy = 1)
  expect_snapshot(model)
  expect_snapshot(print(migration_model(stepping_stone(3, 1 / 7), c(20, 30, 40), 1e-3), digits = 2))
  expect_equal(plot(model)$data$value[1:4], c(NA, 0.02, 0.02, 0.01 / 3))
})

test_that("regions may be of unequal size", {
  model <- island_model(3, c(1, 2, 3), 50, m_within = 0.1, m_among = 0.06, mutation = 1e-3)
  expect_equal(unname(model$migration[c(1, 2, 4), ]), rbind(
    c(0.94, rep(0.012, 5)), c(0.015, 0.84, 0.1, rep(0.015, 3)), c(rep(0.02, 3), 0.84, 0.05, 0.05)
  ))
  expect_identical(model$strata$population, c("R1P1", "R2P1", "R2P2", "R3P1", "R3P2", "R3P3"))
  expect_identical(island_migration(3, 1:3, 0.1, 0.06), model$migration)
  expect_identical(island_model(2, c(3, 3), 50, 0.1, 0.06, 1e-3),
                   island_model(2, 3, 50, 0.1, 0.06, 1e-3))
  expect_refused(island_model(3, 2:3, 50, 0.1, 0.06, 1e-3), "one for each region")
  expect_refused(island_model(2, c(2, 0), 50, 0.1, 0.06, 1e-3), "Region 2")
})
