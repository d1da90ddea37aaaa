snails <- c("d", "a", "c", "b")
join <- function(map, ...) join_population_map(map, snails, ...)
join_lines <- function(...) join(file_of(c(...)))
ponds <- data.frame(population = c("z", "x", "y", "x"))

test_that("every form of a map is joined by name", {
  expect_equal(join(c(a = "x", b = "x", c = "y", d = "z")), ponds)
  expect_equal(join(data.frame(pond = c("x", "x", "y", "z"), row.names = letters[1:4])), ponds)
  expect_equal(join(data.frame(Pop = factor(c("x", "x", "y", "z")), who = LETTERS[1:4])), ponds)
  expect_equal(join_lines("Where the snails were found", "a x", "b  x", "c y", "d z"), ponds)
  expect_equal(join_lines("#sample\tpop", "d\tz", "c\ty", "b\tx", "a\tx"), ponds)
  expect_equal(join_lines("f1 a x", "f1 b x", "f1 c y", "f2 d z"), ponds)
  path <- file_of(paste(rep(1:2, 12), sprintf("ind%02d", 1:24)))
  expect_equal(nrow(read_quietly(file_of(vcf_lines(random_genotypes(1))), path)$strata), 2)
  expect_error(join(c("z", "x", "y", "x")), "never by position")
})

test_that("the strata are the population and what groups it", {
  map <- data.frame(
    id = letters[1:4], sex = c("f", "m", "f", "m"), population = c("x", "x", "y", "z"),
    valley = c("n", "n", "n", "s"), latitude = c(1.5, 1.5, 1.5, 2.5), remarks = "checked"
  )
  expect_message(strata <- join(map), "sex")
  expect_equal(strata[1:2], data.frame(valley = c("s", "n", "n", "n"), ponds))
  expect_named(attr(strata, "others"), c("sex", "latitude", "remarks"))
  expect_named(join(map, levels = c("Valley", "sex")), c("Valley", "sex"))
  expect_error(join(map, levels = "basin"), "basin")
  expect_error(join(cbind(map, region = c("n", "s", "n", "s"))), "more than one \"region\"")
  expect_error(join(data.frame(id = map$id, one = c("p", "q"), other = map$population)), "strata")
})

test_that("a map of populations adds levels, and may rename or pool them", {
  path <- example_file("snails.gen")
  map <- data.frame(population = c("Damson", "Alder", "Birch", "Cedar"), region = c(2, 1, 1, 2))
  expect_identical(read_quietly(path, map)$strata$region, c("1", "1", "2", "2"))
  pooled <- read_quietly(path, stats::setNames(map, c("pond", "population")))
  expect_equal(pooled$counts, unname(rowsum(read_quietly(path)$counts, c(1, 1, 2, 2))))
})

test_that("names on one side only are listed", {
  map <- c(a = "x", b = "x", c = "y", d = "z")
  expect_warning(strata <- join(map[-2]), "\"b\"", class = "fstbayes_warning_unmatched")
  expect_identical(strata$population, c("z", "x", "y", NA))
  expect_warning(join(c(map, `{e}` = "z")), "{e}", fixed = TRUE)
  expect_error(join(c(map[-2], bb = "x")), "data: \"b\".*map: \"bb\"")
  expect_error(join(c(e = "x")), "No name")
  data <- random_genotypes(1)
  expect_warning(counts <- read_quietly(file_of(vcf_lines(data)), map_of(data)[-24]), "ind24")
  expect_equal(counts$counts, count_plainly(data, seq_len(24) < 24))
  expect_identical(counts$set_aside$name, "ind24")
})

test_that("a map that could mean two things is refused", {
  expect_error(join(c(a = "x", b = "x", c = "y", d = "z", a = "y")), "more than one place")
  expect_error(join_population_map(c(a = "x", b = "y"), c("a", "b", "a"), c(1, 1, 2)), "share a")
  expect_fault(join_lines("a x", "b New York", "c y", "d z"), 2, "3 fields")
  expect_equal(join_population_map(c(A = "x", a = "y"), c("a", "A"))$population, c("y", "x"))
  map <- c(Alder = "north", Birch = "North", Cedar = "south", Damson = "south")
  expect_warning(read_quietly(example_file("snails.gen"), map), "letter case")
})

test_that("a slip of case within one population does not cost the map a level", {
  map <- utils::read.csv(example_file("snails-map.csv"))
  clean <- read_quietly(example_file("snails.vcf"), map)
  map$valley[1:2] <- c("North", "north.")
  expect_identical(read_quietly(example_file("snails.vcf"), map), clean)
})

test_that("a finer column of places is not passed over in silence", {
  map <- data.frame(id = letters[1:4], population = c(1, 1, 2, 2), site = c(1, 2, 3, 3))
  expect_message(join_population_map(map, letters[1:4]), "finer.*site")
})
