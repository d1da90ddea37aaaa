# The plot of the result of check_data().

most_drawn_rows <- 5000

# The points of one panel. Without a `value`, rows are spread out by their missing share's rank.
# The title and the measure, in plotmath, take a line each so that a narrow panel shows them whole.
check_points <- function(title, measure, missing, value, problem) {
  if (all(is.na(value))) {
    measure <- "rank"
    value <- rank(missing, ties.method = "first")
  }
  sound <- which(is.na(problem))
  sound <- sound[round(seq(1, length(sound), length.out = min(length(sound), most_drawn_rows)))]
  rows <- c(sound, which(!is.na(problem)))
  data.frame(
    panel = rep(sprintf("atop(%s, %s)", title, measure), length(rows)), missing = missing[rows],
    value = replace(value, is.na(value), -Inf)[rows], problem = problem[rows]
  )
}

#' @export
plot.data_check <- function(x, ...) {
  check_no_dots(...)
  points <- rbind(
    check_points("Individuals", "inbreeding", x$individuals$missing, x$individuals$inbreeding,
                 x$individuals$problem),
    check_points("Loci", "F[IS]", x$loci$missing, x$loci$fis, x$loci$problem),
    check_points("Pairs", "relatedness", 1 - x$pairs$loci / x$details$compared_loci,
                 pmax(x$pairs$relatedness, -1), x$pairs$problem)
  )
  problems <- unique(unlist(known_problems))
  points$problem <- factor(points$problem, problems)
  sound <- is.na(points$problem)
  caption <- if (any(x$pairs$relatedness < -1, na.rm = TRUE)) "Relatedness below -1 is drawn at -1."
  style <- function(scale, values) {
    scale(NULL, values = rlang::set_names(values, problems),
          guide = ggplot2::guide_legend(ncol = 2))
  }
  flagged <- if (!all(sound)) {
    list(
      ggplot2::geom_point(ggplot2::aes(colour = .data$problem, shape = .data$problem),
                          points[!sound, ], size = 1.6),
      style(ggplot2::scale_colour_manual, plot_colours[c(5, 2, 1, 3, 4, 2, 1, 7, 2, 3)]),
      style(ggplot2::scale_shape_manual, c(16, 17, 17, 17, 15, 15, 15, 15, 4, 4))
    )
  }
  ggplot2::ggplot(points, ggplot2::aes(.data$missing, .data$value)) +
    ggplot2::geom_point(data = points[sound, ], colour = "grey70", size = 0.7) +
    flagged +
    ggplot2::facet_wrap("panel", nrow = 1, scales = "free", labeller = ggplot2::label_parsed) +
    ggplot2::scale_x_continuous(
      limits = function(seen) c(0, max(seen, 0.1)), n.breaks = 4, labels = as.character,
      guide = ggplot2::guide_axis(check.overlap = TRUE)
    ) +
    ggplot2::labs(x = "Missing share", y = NULL, caption = caption) +
    theme_fstbayes() +
    ggplot2::theme(legend.position = "bottom")
}
