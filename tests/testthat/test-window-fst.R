placed_study <- function() {
  study <- simulate_study(120, 3, 0.1, populations = 3, sizes = c(6, 10, 15), missing = 0.1)
  study_counts(study, loci = paste0("chr", rep(c(10, 2), each = 60), ":", sample(5000, 120)))
}

test_that("each window is the estimate from its own loci", {
  withr::local_seed(1)
  counts <- placed_study()
  places <- locus_places(counts)
  for (step in c(400, 1000, 1700)) {
    windows <- window_fst(counts, 1000, step)
    pair <- window_fst(counts, 1000, step, populations = c("p3", "p1"), statistic = "hudson")
    expect_identical(unique(windows$chromosome), c("chr2", "chr10"))
    expect_equal(windows$start[1:3], 1 + step * 0:2)
    for (row in c(1, 2, nrow(windows) - 1)) {
      inside <- places$chromosome == windows$chromosome[row] &
        places$position >= windows$start[row] & places$position <= windows$end[row]
      expect_identical(windows$loci[row], sum(inside & is_variable(counts)))
      expect_equal(windows$estimate[row],
                   weir_cockerham(select_data(counts, loci = inside), replicates = 0)$estimate[1])
      expect_equal(pair$estimate[row],
                   pairwise_fst(select_data(counts, counts$membership != 2, inside))$estimate)
    }
  }
})

test_that("a window holds both of its ends, and empty windows cost nothing", {
  withr::local_seed(2)
  loci <- paste0("chr1:", c(1, 10, 11, "900000000"))
  counts <- study_counts(simulate_study(4, 6, 0.2), loci = loci)
  windows <- window_fst(counts, 10)
  expect_equal(windows$start, c(1, 11, 899999991))
  expect_identical(windows$loci, c(2L, 1L, 1L))
})

test_that("windows print and plot, and need positions", {
  withr::local_seed(3)
  windows <- window_fst(placed_study(), 2500)
  expect_snapshot(windows)
  points <- ggplot2::layer_data(plot(windows))
  expect_equal(points$y, windows$estimate)
  expect_false(is.unsorted(points$x))
  expect_refusal(window_fst(gtrunchier, 100, strata = ~locality), "need the positions")
  expect_refusal(window_fst(placed_study(), 100, populations = c("p1", "p9")), "p9")
  expect_refusal(window_fst(placed_study()), "length of a window")
})

test_that("windows and the AMOVA scale dominant markers as weir_cockerham() does", {
  withr::local_seed(1)
  absent <- drifted_frequencies(ancestral_frequencies(300, 2, 3), 0.3, 4)
  bands <- sapply(1:300, function(locus) {
    stats::runif(80) > rep(vapply(absent, `[`, 0, locus), each = 20)^2
  })
  colnames(bands) <- paste0("chr1:", 1:300)
  counts <- allele_counts(data.frame(pop = rep(1:4, each = 20), +bands, check.names = FALSE),
                          dominant = TRUE)
  expected <- weir_cockerham(counts, inbreeding = 0)$estimate[1]
  expect_equal(window_fst(counts, 1000, inbreeding = 0)$estimate, expected)
  expect_equal(test_differentiation(counts, permutations = 9, seed = 1)$phi[1], expected)
})
