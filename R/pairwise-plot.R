# The heat map of pairs.

most_labelled_units <- 20

# `values` is a matrix named by unit, and `alike` says which pairs do not differ significantly.
# The units of a `group` are neighbours, and text names the groups.
pair_heat_map <- function(values, alike, group, legend, fdr) {
  count <- nrow(values)
  cells <- data.frame(row = c(row(values)), column = c(col(values)), value = c(values))
  cells$alike <- c(alike %||% FALSE) %in% TRUE
  shades <- rank_shades(cells$value)
  cells$shade <- shades$of(cells$value)
  ticks <- seq(1, count, by = ceiling(count / 100))
  borders <- which(group[-1] != group[-count]) + 0.5
  labelled <- count <= most_labelled_units
  caption <- paste(if (labelled) "Values in brackets" else "Pairs with a dot",
                   "are not significant at a false discovery rate of", format(fdr))
  axis <- function(scale, named) {
    scale(NULL, breaks = ticks, labels = shorten_labels(rownames(values)[ticks]), expand = c(0, 0),
          sec.axis = if (named) group_axis(group) else ggplot2::waiver())
  }
  ggplot2::ggplot(cells, ggplot2::aes(.data$column, .data$row)) +
    ggplot2::geom_raster(ggplot2::aes(fill = .data$shade)) +
    cell_marks(cells[!is.na(cells$value), ], count, labelled) +
    ggplot2::geom_hline(yintercept = borders, linewidth = 0.4) +
    ggplot2::geom_vline(xintercept = borders, linewidth = 0.4) +
    axis(ggplot2::scale_x_continuous, FALSE) +
    axis(ggplot2::scale_y_reverse, is.character(group)) +
    ggplot2::scale_fill_gradient(
      legend, low = "grey97", high = plot_colours[["blue"]], limits = 0:1, na.value = "grey80",
      breaks = shades$of(shades$breaks), labels = as.character(shades$breaks)
    ) +
    ggplot2::coord_fixed(clip = "off") +
    ggplot2::labs(caption = if (any(cells$alike)) caption) +
    theme_fstbayes() +
    ggplot2::theme(
      panel.grid.major = ggplot2::element_blank(),
      axis.text = ggplot2::element_text(size = label_size(1.15 * length(ticks))),
      axis.text.x = ggplot2::element_text(angle = 90, hjust = 1, vjust = 0.5),
      axis.text.y.right = ggplot2::element_text(
        size = label_size(length(borders) + 1), face = "bold"
      )
    )
}

group_axis <- function(group) {
  runs <- rle(group)
  middles <- cumsum(runs$lengths) - (runs$lengths - 1) / 2
  ggplot2::dup_axis(breaks = middles, labels = shorten_labels(runs$values))
}

cell_marks <- function(cells, count, labelled) {
  cells$colour <- ifelse(cells$shade > 0.65, "white", "black")
  if (!labelled) {
    cells <- cells[cells$alike, ]
    return(ggplot2::geom_point(data = cells, colour = cells$colour, size = 50 / count, stroke = 0))
  }
  cells$label <- format_cells(cells$value)
  if (count > 10) {
    cells$label <- sub("^(-?)0[.]", "\\1.", cells$label)
  }
  cells$label[cells$alike] <- paste0("(", cells$label[cells$alike], ")")
  ggplot2::geom_text(
    ggplot2::aes(label = .data$label), cells, colour = cells$colour, size = min(3.2, 30 / count)
  )
}

# `of` takes values to shades from 0 to 1, half by size and half by rank. `breaks` are round values
# whose shades are about evenly spaced.
rank_shades <- function(values) {
  knots <- unique(c(min(values, 0, na.rm = TRUE), sort(values)))
  if (length(knots) < 2) {
    knots <- c(knots, knots + 1)
  }
  shades <- ((knots - knots[1]) / diff(range(knots)) + seq(0, 1, along.with = knots)) / 2
  breaks <- stats::approx(shades, knots, c(0.1, 0.3, 0.5, 0.7, 0.9))$y
  list(of = stats::approxfun(knots, shades), breaks = unique(signif(breaks, 2)))
}
