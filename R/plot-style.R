# The look that every plot shares. Both palettes are safe for colour-blind readers.

plot_colours <- c(
  blue = "#0072B2", vermilion = "#D55E00", green = "#009E73", purple = "#CC79A7",
  orange = "#E69F00", sky = "#56B4E9", black = "#000000", grey = "#999999"
)

discrete_colours <- function(n) {
  if (n <= length(plot_colours)) unname(plot_colours[seq_len(n)]) else grDevices::hcl.colors(n)
}

theme_fstbayes <- function() {
  ggplot2::theme_minimal() +
    ggplot2::theme(
      panel.grid.minor = ggplot2::element_blank(),
      plot.background = ggplot2::element_rect(fill = "white", colour = NA),
      plot.caption.position = "plot",
      plot.margin = ggplot2::margin(6, 14, 6, 6), # room for the last label of an axis
      legend.title = ggplot2::element_text(margin = ggplot2::margin(b = 8)),
      panel.spacing.x = ggplot2::unit(1, "lines"),
      strip.text = ggplot2::element_text(size = 11)
    )
}

# Long labels keep both ends. Those that would then look alike show the word at which they differ.
shorten_labels <- function(labels, most = 24) {
  ends <- substring(labels, nchar(labels) - most %/% 3 + 1)
  short <- paste0(substr(labels, 1, most - most %/% 3 - 3), "...", ends)
  short <- ifelse(nchar(labels) > most, short, labels)
  for (alike in split(seq_along(labels), short)) {
    letters <- strsplit(range(labels[alike]), "")
    if (!identical(letters[[1]], letters[[2]])) {
      shared <- seq_len(min(lengths(letters)))
      shared <- which.max(c(letters[[1]][shared] != letters[[2]][shared], TRUE)) - 1
      from <- max(which(letters[[1]][seq_len(shared)] %in% c(" ", "_", "/")), shared - 4) + 1
      rest <- substr(labels[alike], from, from + most - 10)
      short[alike] <- paste0(substr(labels[alike], 1, 6), "...", rest)
    }
  }
  short
}

# The size of text at which so many rows of labels fit a figure of ordinary height.
label_size <- function(rows) {
  min(9, 320 / rows)
}

# Variables as a paper writes them. A level's name enters as text, and is never parsed.
variable_symbols <- function(variables) {
  fixed <- lapply(c(
    F_ST = "F[ST]", F_CT = "F[CT]", F_SC = "F[SC]", F_IS = "F[IS]", f = "italic(f)",
    theta_II_star = "theta[II * '*']", gst = "G[ST]", theta_v = "theta[v]", pi = "pi",
    theta_I = "theta[I]", theta_II = "theta[II]", theta_III = "theta[III]"
  ), str2lang)
  symbol <- function(variable) {
    parts <- regmatches(variable, regexec("^(fst|theta|rho|share)\\[(.*)\\]$", variable))[[1]]
    if (!length(parts)) {
      return(fixed[[variable]] %||% variable)
    }
    call("[", as.name(sub("fst", "F", parts[2])), shorten_labels(parts[3]))
  }
  lapply(as.character(variables), symbol)
}

facet_by_variable <- function(scales) {
  labeller <- function(labels) list(variable_symbols(labels$variable))
  ggplot2::facet_wrap("variable", scales = scales, labeller = labeller)
}

scale_y_variables <- function() {
  labels <- function(variables) as.expression(variable_symbols(variables))
  larger <- ggplot2::theme(axis.text.y = ggplot2::element_text(size = 12, colour = "black"))
  list(ggplot2::scale_y_discrete(NULL, limits = rev, labels = labels), larger)
}

# A heat map of a matrix named by population, with its first row at the top. The colours reach
# at least to `limits`. A few populations get their values too.
plot_pairs <- function(values, legend, limits = 0) {
  count <- nrow(values)
  cells <- data.frame(row = c(row(values)), column = c(col(values)), value = c(values))
  ticks <- seq(1, count, by = ceiling(count / 100))
  labels <- shorten_labels(rownames(values)[ticks])
  known <- cells[!is.na(cells$value), ]
  ends <- range(known$value, limits, if (!nrow(known)) 0:1)
  dark <- known$value > ends[1] + 0.65 * diff(ends)
  ggplot2::ggplot(cells, ggplot2::aes(.data$column, .data$row)) +
    ggplot2::geom_raster(ggplot2::aes(fill = .data$value)) +
    list(if (count <= 8) {
      ggplot2::geom_text(
        ggplot2::aes(label = format_cells(.data$value)), known,
        colour = ifelse(dark, "white", "black"), size = 3
      )
    }) +
    ggplot2::scale_x_continuous(breaks = ticks, labels = labels, expand = c(0, 0)) +
    ggplot2::scale_y_reverse(breaks = ticks, labels = labels, expand = c(0, 0)) +
    ggplot2::scale_fill_gradient(
      legend, low = "grey97", high = plot_colours[["blue"]], limits = ends, na.value = "grey80"
    ) +
    ggplot2::coord_fixed(clip = "off") +
    ggplot2::labs(x = NULL, y = NULL) +
    theme_fstbayes() +
    ggplot2::theme(
      panel.grid.major = ggplot2::element_blank(),
      axis.text = ggplot2::element_text(size = label_size(1.15 * length(ticks))),
      axis.text.x = ggplot2::element_text(angle = 90, hjust = 1, vjust = 0.5)
    )
}

format_cells <- function(values) {
  if (max(values, 0) < 0.005) formatC(values, 2, format = "g") else sprintf("%.3f", values)
}

# An order in which each group stays together, and similar units and groups are neighbours.
similarity_order <- function(distances, group) {
  leaf <- order(stats::hclust(stats::as.dist(distances), "average")$order)
  order(stats::ave(leaf, group), group, leaf)
}
