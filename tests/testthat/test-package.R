# What holds across the whole package.

printed <- function(result, ...) {
  utils::capture.output(print(result, ...))
}

has_method <- function(generic, result) {
  any(vapply(class(result), function(class) {
    exists(paste0(generic, ".", class), asNamespace("fstbayes"), inherits = FALSE)
  }, NA))
}

test_that("every class that prints has an example here", {
  methods <- grep("^print[.]", names(asNamespace("fstbayes")), value = TRUE)
  expect_setequal(names(example_results()), sub("^print[.]", "", methods))
})

test_that("every result has the usual methods, and none ignores an argument", {
  for (result in example_results()) {
    class <- class(result)[1]
    generics <- c("print", if (class != "allele_files") c("summary", "plot", "as.data.frame"))
    for (generic in setdiff(generics, if (class == "gene_flow") "plot")) {
      label <- paste0(generic, ".", class)
      expect_true(has_method(generic, result), label = label)
      expect_error(utils::capture.output(get(generic)(result, nonsense = 1)), "nonsense",
                   class = "fstbayes_error_input", label = label)
    }
    few <- tryCatch(printed(result, digits = 1), fstbayes_error_input = function(error) NULL)
    # The scan lists no locus here, having found no outlier.
    if (!is.null(few) && class != "locus_fst") {
      expect_false(identical(few, printed(result, digits = 7)), label = class)
    }
    expect_output(methods::show(result))
    if (class != "allele_files") {
      expect_s3_class(data.frame(result), "data.frame")
    }
  }
})

test_that("a comma as the decimal mark changes no printed result, and troubles no plot", {
  withr::local_pdf(NULL)
  for (result in example_results()) {
    usual <- printed(result)
    withr::with_options(list(OutDec = ","), {
      expect_identical(expect_no_warning(printed(result)), usual, label = class(result)[1])
      if (has_method("plot", result)) {
        expect_no_warning(ggplot2::ggplot_build(plot(result)))
      }
      expect_identical(getOption("OutDec"), ",")
    })
  }
})

test_that("one idea has one argument, with one default", {
  defaults <- alist(strata = NULL, prob = 0.95, blocks = NULL, inbreeding = NULL, ess = 400,
                    chains = 4, seed = NULL, threads = NULL)
  synonyms <- paste0("^(max_(sweeps|replicates|iter)|n_?(cores|threads|perm|iter)|cores|alpha|",
                     "conf|conf_level|hierarchy|formula|pops?|data|path|coords)$")
  for (name in getNamespaceExports("fstbayes")) {
    arguments <- as.list(formals(get(name)))
    shared <- intersect(names(defaults), names(arguments))
    expect_identical(arguments[shared], defaults[shared], label = name)
    expect_identical(grep(synonyms, names(arguments), value = TRUE), character(), label = name)
  }
})

test_that("a seed that cannot matter is not taken in silence", {
  fit <- example_results()$fstbayes_fst
  depths <- data.frame(population = population_names(fit), depth = c(1, 4, 3, 1))
  expect_message(pairwise_fst(fit, seed = 1), class = "fstbayes_message_unused")
  expect_message(locus_fst(fit, seed = 1), class = "fstbayes_message_unused")
  expect_message(locus_association(fit, depths, seed = 1), class = "fstbayes_message_unused")
})

test_that("no two files define the same name, which R would allow", {
  files <- list.files(test_path("..", "..", "R"), "[.]R$", full.names = TRUE)
  skip_if(length(files) == 0, "The sources are not here.")
  code <- unlist(lapply(files, function(file) as.list(parse(file))))
  assignments <- Filter(function(code) rlang::is_call(code, "<-"), code)
  names <- vapply(assignments, function(code) deparse1(code[[2]]), "")
  expect_identical(names[duplicated(names)], character())
})
