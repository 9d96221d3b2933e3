# Preparing data: joins, stacks, R's own files, derived columns, and ordinary files that are easily misread.
# Each table is prepared in base R, and checked against dplyr, lubridate or vegan. Needs LibreOffice and pandas too.
source("make/common.R")
source("make/prepared_tables.R")

# ---- Joins
set.seed(201)
sites <- data.frame(site = sprintf("S%02d", 1:14), habitat = rep(c("bog", "heath", "wood"), length.out = 14), elev = round(runif(14, 80, 640)))
weather <- expand.grid(site = sites$site, year = 2019:2022, stringsAsFactors = FALSE)
weather$rain <- round(runif(56, 0.6, 2.2), 2)
counts <- merge(merge(weather, sites), data.frame(visit = 1:2))
counts <- shuffled(subset(counts, site <= "S12"))[1:84, ]
counts$count <- with(counts, rpois(84, exp(1.2 + 0.0012 * elev + 0.4 * (habitat == "wood") + 0.3 * rain)))
counts <- counts[c("site", "year", "visit", "count")]
sites <- shuffled(sites)
weather <- shuffled(weather)
looked_up <- function(ours, theirs, by) {
  joined <- cbind(ours, theirs[match(do.call(paste, ours[by]), do.call(paste, theirs[by])), setdiff(names(theirs), by), drop = FALSE])
  stopifnot(all.equal(joined, left_join(ours, theirs, by), check.attributes = FALSE))
  joined
}
ONE_KEY <- "
data:
  path: counts.csv
  join:
    - {path: sites.csv, by: site}
family: poisson
models:
  null: count ~ 1
  place: count ~ habitat + elev
"
put("join_one_key", "counts.csv", counts)
put("join_one_key", "sites.csv", sites)
accept("join_one_key", ONE_KEY, "match and dplyr::left_join, then glm. The files are in different orders, and two sites have no counts.",
       results(list(null = count ~ 1, place = count ~ habitat + elev), looked_up(counts, sites, "site"), poisson))

put("join_two_keys", "counts.csv", counts)
put("join_two_keys", "weather.csv", c("Rainfall in metres", as_lines(weather[c(2, 1, 3)], ";", ",")))
writexl::write_xlsx(list(Read_me = data.frame(sheet = "Sites", holds = "one row for each site"),
                         Sites = setNames(sites, c("SiteID", "habitat", "Elevation (m)"))), place("join_two_keys", "register.xlsx"))
accept("join_two_keys", "
data:
  path: counts.csv
  join:
    - {path: weather.csv, by: [site, year], header_row: 2, delimiter: \";\", decimal: \",\"}
    - {path: register.xlsx, sheet: Sites, by: {site: SiteID}}
  rename: {elev: Elevation (m)}
family: poisson
models:
  full: count ~ habitat + elev + rain
", "Two joins: on two keys, and to a workbook's second sheet on a key with another name. `rename` comes after them.",
       results(list(full = count ~ habitat + elev + rain), looked_up(looked_up(counts, weather, c("site", "year")), sites, "site"), poisson))

fewer <- subset(sites, !site %in% c("S03", "S10"))
put("join_unmatched", "counts.csv", counts)
put("join_unmatched", "sites.csv", fewer)
accept("join_unmatched", "
data:
  path: counts.csv
  join:
    - {path: sites.csv, by: site}
  derive:
    height: ifelse(is.na(elev), 0, elev)
    unlisted: is.na(habitat)
family: poisson
models:
  kept: count ~ height + unlisted
", "A left join keeps the rows of the two sites that have no match, with missing cells.",
       results(list(kept = count ~ height + unlisted), transform(looked_up(counts, fewer, "site"), height = ifelse(is.na(elev), 0, elev), unlisted = is.na(habitat)), poisson))

numbered <- transform(counts, site = as.integer(substring(site, 2)))
lettered <- transform(sites, site = as.character(as.integer(substring(site, 2))))
lettered$site[lettered$site == "13"] <- "7b"
lettered$site[lettered$site == "14"] <- "spare"
put("join_numbers_and_text", "counts.csv", numbered)
writexl::write_xlsx(lettered, place("join_numbers_and_text", "sites.xlsx"))
accept("join_numbers_and_text", sub("sites.csv", "sites.xlsx", ONE_KEY),
       "One file's keys are all numbers. The other's are stored as text, and include `7b` and `spare`. 7 matches \"7\".",
       results(list(null = count ~ 1, place = count ~ habitat + elev), looked_up(transform(numbered, site = as.character(site)), lettered, "site"), poisson))

put("refuse_join_repeated_key", "counts.csv", counts)
put("refuse_join_repeated_key", "sites.csv", rbind(sites, data.frame(site = "S07", habitat = "heath", elev = 312)))
refuse("refuse_join_repeated_key", ONE_KEY, "A site listed twice would double its counts: name the key and the file.", c("S07", "sites.csv"))

put("refuse_join_key_case", "counts.csv", counts)
put("refuse_join_key_case", "sites.csv", transform(sites, site = sub("S04", "s04", site)))
refuse("refuse_join_key_case", ONE_KEY, "S04 in one file and s04 in the other would lose that site's rows: name the key and the file.", c("S04", "sites.csv"))

# ---- Stacks, R's files and extends
years <- split(counts, counts$year)
put("stacked_files", "2019.csv", years[[1]])
put("stacked_files", "2020.csv", years[[2]][c("count", "visit", "site", "year")])
put("stacked_files", "later.csv", rbind(years[[3]], years[[4]]))
stack <- do.call(rbind, years)
fit <- glm(count ~ factor(year) + visit, poisson, stack)
accept("stacked_files", "
data:
  path: [2019.csv, 2020.csv, later.csv]
family: poisson
models:
  years: count ~ factor(year) + visit
", "rbind, which matches columns by name: the second file has them in another order. Rows are counted on through the files.",
       c(results(list(years = count ~ factor(year) + visit), stack, poisson),
         list(expect("observations", c("model", "row"), data.frame(model = "years", row = 1:84, fitted = fitted(fit))[c(1, 20:25, 50, 84), ], list(default = c(1e-4, 0))))))

set.seed(202)
nests <- data.frame(id = 1:60, food = factor(sample(c("none", "low", "high"), 60, TRUE), c("none", "low", "high", "unused")),
                    box = factor(sample(c(30, 5, 100), 60, TRUE), c(30, 5, 100)), laid = as.Date("2022-04-01") + sample(0:55, 60, TRUE),
                    ringed = runif(60) < 0.5, eggs = sample(4:11, 60, TRUE), wood = sample(c("Oak", "Birch"), 60, TRUE))
nests$mass <- with(nests, round(17 + 0.6 * as.integer(food) - 0.04 * as.numeric(laid - min(laid)) - 0.2 * eggs + 0.5 * (box == "5") + rnorm(60, 0, 0.7), 2))
for (column in c("food", "laid", "ringed", "eggs", "wood", "mass")) nests[[column]][match(column, names(nests)) * 6] <- NA
saveRDS(nests, place("rds", "nests.rds"))
save(nests, file = place("rdata", "nests.RData"))
for (file in c("nests.rds", "nests.RData")) {
  accept(tolower(tools::file_ext(file)), sprintf('
data:
  path: %s
  derive:
    day: laid - as.Date("2022-04-01")
  filter: laid < "2022-05-24" & id > 2
models:
  all: mass ~ food + box + day + ringed + eggs + wood
', file), "lm on the saved data frame. Factors keep their order, even where their levels are numbers, and an unused level is dropped.
    A factor, a date, a logical, an integer, a text and a number each have one NA.",
    results(list(all = mass ~ food + box + day + ringed + eggs + wood),
            transform(subset(nests, laid < "2022-05-24" & id > 2), day = as.numeric(laid - as.Date("2022-04-01")))))
}

put("extends", "counts.csv", counts)
put("extends", "_common.yaml", c("data:", "  path: counts.csv", "  derive:", "    since: year - 2019", "  filter: visit == 1", "response: count", "family: gaussian"))
accept("extends", "
extends: _common.yaml
family: poisson
models:
  null: ~ 1
  trend: ~ since
", "The data and the response come from _common.yaml. The spec's own family wins.",
       results(list(null = count ~ 1, trend = count ~ since), transform(subset(counts, visit == 1), since = year - 2019), poisson))

# ---- columns()
numbered_sites <- function(data) cbind(Site = seq_len(nrow(data)), data)
dune <- packaged("dune", "vegan", prepare = numbered_sites)
meadows <- looked_up(dune, packaged("dune.env", "vegan", prepare = numbered_sites), "Site")
species <- names(dune)[-1]
DUNE <- "
data:
  path: ../../../../datasets/dune.csv
  join:
    - {path: ../../../../datasets/dune.env.csv, by: Site}
"
rows <- do.call(rbind, lapply(species, function(response) {
  fits <- lapply(c(null = "1", soil = "A1"), function(right) glm(reformulate(right, response), poisson, meadows, control = glm.control(1e-12, 200)))
  stopifnot(abs(coef(fits$soil)) < 30)
  data.frame(response, model = names(fits), n = 20, df = 1:2, loglik = sapply(fits, logLik))
}))
accept("columns_as_responses", paste0(DUNE, "response: columns(Achimill:Callcusp)
family: poisson
models:
  null: ~ 1
  soil: ~ A1
"), "glm for each of the 30 species, from the first column named to the last.", list(expect("ranking", c("response", "model"), rows, list(default = c(0, 2e-4)), 60)))

meadows <- transform(meadows, richness = rowSums(dune[species] > 0), cover = rowSums(dune[species]), grasses = rowMeans(dune[c("Poaprat", "Poatriv")]))
same(meadows$richness, vegan::specnumber(dune[species]))
stopifnot(diff(match(c("Poaprat", "Poatriv"), species)) == 1)
accept("columns_in_row_sums", paste0(DUNE, "  derive:
    richness: rowSums(columns(Achimill:Callcusp) > 0)
    cover: rowSums(columns(Achimill:Callcusp))
    grasses: rowMeans(columns(Poaprat:Poatriv))
models:
  rich: richness ~ cover + grasses + Management
"), "rowSums and rowMeans, and vegan::specnumber; then lm.", results(list(rich = richness ~ cover + grasses + Management), meadows))

# ---- Summaries by group, lag and row_number
set.seed(203)
d <- data.frame(site = sample(LETTERS[1:12], 130, TRUE), year = sample(2020:2022, 130, TRUE))
d$x <- round(rnorm(12, 10, 2)[match(d$site, LETTERS)] + rnorm(130), 2)
d$y <- round(3 + 0.5 * d$x + rnorm(130), 2)
d$x[c(9, 41, 77)] <- NA
put("summaries_by", "plots.csv", d)
over <- function(x, f, ...) ave(x, ..., FUN = function(v) f(v, na.rm = TRUE))
e <- transform(d, within = x - over(x, mean, site), spread = over(x, sd, site), middle = over(x, median, site), reach = over(x, max, site) - over(x, min, site),
               share = x / over(x, sum, site, year), visits = ave(y, site, FUN = length), yearly = ave(y, site, year, FUN = length))
other <- d |> mutate(within = x - mean(x, na.rm = TRUE), spread = sd(x, na.rm = TRUE), middle = median(x, na.rm = TRUE), reach = diff(range(x, na.rm = TRUE)), .by = site) |>
  mutate(share = x / sum(x, na.rm = TRUE), .by = c(site, year)) |> add_count(site, name = "visits") |> add_count(site, year, name = "yearly")
stopifnot(all.equal(e, other))
accept("summaries_by", "
data:
  path: plots.csv
  derive:
    within: x - mean(x, by = site)
    spread: sd(x, by = site)
    middle: median(x, by = site)
    reach: max(x, by = site) - min(x, by = site)
    share: x / sum(x, by = site:year)
    visits: n(by = site)
    yearly: n(by = site:year)
models:
  all: y ~ within + spread + middle + reach + share + visits + yearly
", "ave and dplyr, then lm. Summaries skip the three missing values of x, and n() counts those rows too.",
       results(list(all = y ~ within + spread + middle + reach + share + visits + yearly), e))

set.seed(204)
d <- expand.grid(year = 2008:2021, site = c("dyke", "fen", "marsh", "reed", "weir"), stringsAsFactors = FALSE)
d$count <- rpois(70, exp(3 + replicate(5, arima.sim(list(ar = 0.6), 14, sd = 0.3))))
d$count[c(20, 47)] <- NA
whole <- shuffled(d)
lagged <- function(d) {
  d <- transform(d, before = previous(count, year, site), then = previous(year, year, site))
  same(d$before, mutate(d, before = lag(count, order_by = year), .by = site)$before)
  d
}
LAG <- "
data:
  path: voles.csv
  derive:
    before: lag(count, order = year, by = site)
family: poisson
models:
  memory: count ~ log(before)
"
put("lag_unsorted", "voles.csv", whole)
accept("lag_unsorted", LAG, "dplyr::lag(order_by = year) within sites, on shuffled rows. A site's first year has no lag, nor has the year after a missing count.",
       results(list(memory = count ~ log(before)), lagged(whole), poisson))

gapped <- shuffled(d[-c(4, 5, 25, 29, 38, 61, 66), ])
e <- transform(gapped, before = count[match(paste(site, year - 1), paste(site, year))])
same(e$before, with(lagged(gapped), ifelse(year - then == 1, before, NA)))
put("lag_gaps", "voles.csv", gapped)
accept("lag_gaps", LAG, "Seven years have no row. The lag is the site's count one year earlier, so a year that follows a gap has none:
  it is not the count of the row before, which dplyr::lag would give.", results(list(memory = count ~ log(before)), e, poisson))

set.seed(205)
d <- data.frame(plant = sprintf("p%02d", 1:40), light = round(runif(40, 5, 60), 1))
d$growth <- round(2 + 0.1 * d$light + rnorm(40), 2)
odd <- within(d, growth[33] <- 31.4)
lines <- as_lines(odd)
put("row_number", "plants.csv", c("Glasshouse 2,,", lines[1:11], ",,", lines[12:41]))
tables <- results(list(lit = growth ~ light), d[-33, ])
accept("row_number", "
data:
  path: plants.csv
  filter: row_number() != 33
models:
  lit: growth ~ light
", "row_number() is the `row` of the results: the title, the header and the blank line do not count.",
       c(tables, list(expect("observations", c("model", "row"), data.frame(model = "lit", row = c(32, 34), fitted = fitted(lm(growth ~ light, d[-33, ]))[32:33]),
                             absent = list(list(model = "lit", row = 33))))))

lines <- as_lines(d)
put("skip_rows", "plants.csv", c("Glasshouse 2,,", lines[1], "blank,0,0.02", lines[2:21], "bench 1,31.2,5.10", lines[22:41]))
accept("skip_rows", "
data:
  path: plants.csv
  skip_rows: [3, 24]
models:
  lit: growth ~ light
", "A calibration line and a subtotal, which both look like data. They are named by their lines in the file, from 1.", results(list(lit = growth ~ light), d))

# ---- Text and dates
set.seed(206)
d <- data.frame(code = sprintf("%s-%s%d", sample(c("NW", "NE", "SW"), 90, TRUE), sample(c("a", "b"), 90, TRUE), sample(10:99, 90)),
                sex = sample(c("Male", "male", "Female", "FEMALE"), 90, TRUE), year = sample(2019:2021, 90, TRUE), score = sample(1:15, 90, TRUE))
d$mass <- round(20 + 2 * (tolower(d$sex) == "male") + startsWith(d$code, "N") + 0.2 * d$score + rnorm(90), 2)
put("text_functions", "birds.csv", d)
e <- transform(d, region = substr(code, 1, 2), side = toupper(substr(code, 4, 4)), gender = tolower(sex), north = startsWith(code, "N"),
               season = as.character(year), place = rank(score), tag = paste0("y", year))
e <- transform(e, cell = paste(region, side, sep = "_"), pair = paste(gender, side))
e$female_a <- e$pair == "female A"
same(e$place, sapply(d$score, function(s) sum(d$score < s) + (sum(d$score == s) + 1) / 2))
same(e$cell, sub("^(..)-(.).*", "\\1_\\U\\2", d$code, perl = TRUE))
accept("text_functions", '
data:
  path: birds.csv
  derive:
    region: substr(code, 1, 2)
    side: toupper(substr(code, 4, 4))
    gender: tolower(sex)
    north: startsWith(code, "N")
    season: as.character(year)
    place: rank(score)
    tag: paste0("y", year)
    cell: paste(region, side, sep = "_")
    female_a: paste(gender, side) == "female A"
models:
  parts: mass ~ region + side + gender + season
  pasted: mass ~ cell + tag + female_a
  ranked: mass ~ north + place
', "Base R, then lm. tolower mends levels that differ only by case, a year is pasted without a decimal point, and ties share their mean rank.",
       results(list(parts = mass ~ region + side + gender + season, pasted = mass ~ cell + tag + female_a, ranked = mass ~ north + place), e))

d <- data.frame(date = c(as.Date(c("2019-12-31", "2020-01-01", "2020-02-29", "2020-03-01", "2020-12-31", "2021-03-01")), as.Date("2019-01-01") + sample(0:1095, 64)))
e <- transform(d, yr = as.integer(format(date, "%Y")), mon = as.integer(format(date, "%m")), doy = as.integer(format(date, "%j")))
same(as.matrix(e[-1]), c(lubridate::year(d$date), lubridate::month(d$date), lubridate::yday(d$date)))
d$flow <- e$flow <- round(5 + 0.01 * e$doy + 0.5 * (e$yr - 2019) + rnorm(70, 0, 0.5), 2)
put("date_functions", "river.csv", d)
accept("date_functions", "
data:
  path: river.csv
  derive:
    yr: year(date)
    mon: month(date)
    doy: yday(date)
models:
  days: flow ~ factor(yr) + doy
  months: flow ~ mon
", "format and lubridate, then lm. 1 January is day 1, and the leap year has 366.", results(list(days = flow ~ factor(yr) + doy, months = flow ~ mon), e))

# ---- A dot in a zero part
set.seed(207)
d <- data.frame(cover = round(rnorm(260), 2), shore = sample(c("open", "reedy"), 260, TRUE), hours = sample(1:4, 260, TRUE), wind = round(rnorm(260), 2))
d$fish <- with(d, rpois(260, hours * exp(0.7 + 0.4 * cover + 0.3 * (shore == "reedy"))) * rbinom(260, 1, plogis(0.6 + 0.8 * cover - 0.5 * (shore == "reedy"))))
put("zero_part_dot", "nets.csv", d)
fits <- list(small = glmmTMB::glmmTMB(fish ~ cover + offset(log(hours)), d, poisson, ziformula = ~ .),
             large = glmmTMB::glmmTMB(fish ~ cover * shore + offset(log(hours)), d, poisson, ziformula = ~ .))
other <- pscl::zeroinfl(fish ~ cover * shore + offset(log(hours)) | cover * shore, d, reltol = 1e-14)
same(logLik(fits$large), logLik(other), 1e-7)
same(do.call(rbind, coef(summary(fits$large)))[, 1:2], do.call(rbind, coef(summary(other)))[, 1:2], 1e-3)
tables <- lapply(c(mean = "cond", zero = "zi"), function(part) {
  fitted_tables(lapply(fits, logLik), lapply(fits, function(m) coef(summary(m))[[part]]), 260, if (part == "cond") "mean" else "zero", c(2e-3, 2e-4))
})
tables$mean[[2]]$count <- tables$zero[[2]]$count <- 12
accept("zero_part_dot", "
data: nets.csv
family: poisson
models:
  small: {formula: fish ~ cover + offset(log(hours)), zero_inflation: ~ .}
  large: {formula: fish ~ cover * shore + offset(log(hours)), zero_inflation: ~ .}
", "glmmTMB with ziformula = ~ ., and pscl::zeroinfl with the terms written out. The dot is each model's own terms, without the offset;
  it is not the file's other columns.", c(tables$mean, tables$zero[2]))

# ---- Ordinary files that are easily misread
set.seed(208)
d <- data.frame(site = paste0("s", 1:60), temp = round(runif(60, 5, 25), 1))
d$flux <- round(2 + 0.06 * d$temp + rnorm(60, 0, 0.6), 2)
FLUX <- "
data: data.csv
models:
  null: flux ~ 1
  warmth: flux ~ temp
"
models <- list(null = flux ~ 1, warmth = flux ~ temp)
put("units-row-below", "data.csv", append(as_lines(d), ",degC,mg/L", 1))
accept("units-row-below", FLUX, "A row of units under the header is no data, and needs no key.", results(models, d))

put("sentinel-9999", "data.csv", within(d, temp[1:6 * 10] <- flux[1:6 * 10] <- -9999))
refuse("sentinel-9999", FLUX, "A logger's code for a missing value, far outside the rest of two columns that are used. Fitted as a number, it gives an R2 of 1.00.", "-9999")

e <- transform(d, altitude = c(999, round(runif(57, 350, 1650)), 999, 999), battery = ifelse(1:60 %% 7 == 0, -9999, 12.4))
put("ordinary_999", "data.csv", e)
accept("ordinary_999", sub("flux ~ temp", "flux ~ temp + altitude", FLUX),
       "999 m is an altitude like the others, three times over, and must be read. -9999 stands only in a column that is not used.",
       results(list(null = flux ~ 1, warmth = flux ~ temp + altitude), e))

put("spreadsheet_errors_in_csv", "data.csv", within(d, { temp[c(4, 31)] <- "#VALUE!"; flux[c(17, 52, 53)] <- "#DIV/0!" }))
accept("spreadsheet_errors_in_csv", FLUX, "A spreadsheet's errors are missing values in a CSV file, as they are in the workbook.", results(models, d[-c(4, 31, 17, 52, 53), ]))

e <- data.frame(site = paste0("s", 1:40), no3 = round(rlnorm(40, -3.2, 1.2), 2))
e$chl <- round(4 + 12 * e$no3 + rnorm(40), 2)
e$no3[rank(e$no3, ties.method = "first") <= 25] <- "BDL"
put("bdl-becomes-factor", "data.csv", e)
refuse("bdl-becomes-factor", "
data: data.csv
models:
  null: chl ~ 1
  nitrate: chl ~ no3
", "25 of 40 concentrations are below the detection limit. The column is no factor with a level for each value: name it, and the word.", c("no3", "BDL"))

set.seed(209)
d <- data.frame(site = rep(rep(c("Alder", "Brook", "Cliff"), 4), each = 5), soak = as.difftime(sample(seq(18 * 60, 60 * 60, 15), 60), units = "mins"))
d$catch <- round(3 + 2 * as.numeric(d$soak, units = "days") + (d$site == "Cliff") + rnorm(60, 0, 0.7), 2)
spreadsheet("ods_merged_cells", "pots.ods", d[c("site", "catch")], merged = "site")
accept("ods_merged_cells", "
data: pots.ods
models:
  sites: catch ~ site
", "Each site's name is one cell, merged down five rows, and stands in all five.", results(list(sites = catch ~ site), d))

spreadsheet("workbook_durations", "pots.xlsx", d)
accept("workbook_durations", "
data: pots.xlsx
models:
  soaked: catch ~ soak + site
", "Soak times of 18 to 60 hours, formatted [h]:mm. They are numbers of days, as the workbook stores them and as a DataFrame's durations are.",
       results(list(soaked = catch ~ soak + site), transform(d, soak = as.numeric(soak, units = "days"))))

d <- data.frame(plot = sample(rep(c(1, 2, 3, 10, 20), 12)), rain = sample(1:9, 60, TRUE))
d$yield <- round(6 + c(0, 1.5, -1, 0.5, 0)[factor(d$plot)] + 0.2 * d$rain + rnorm(60, 0, 0.6), 2)
parquet("parquet_numeric_levels", "plots.parquet", d, "plot")
accept("parquet_numeric_levels", "
data: plots.parquet
models:
  plots: yield ~ plot + rain
", "pandas saved `plot` as a categorical whose levels are numbers, and says so in the file's metadata. It is a factor; `rain` is a number.",
       results(list(plots = yield ~ plot + rain), transform(d, plot = factor(plot))))
