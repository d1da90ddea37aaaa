# The print methods that have no snapshot beside their own tests.

test_that("files of loci print their paths", {
  expect_snapshot(print(example_results()$allele_files),
                  transform = function(lines) sub("  .*extdata", "  ...", lines))
})
