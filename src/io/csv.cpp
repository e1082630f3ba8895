#include "io/csv.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "io/files.h"

namespace flopcast {
namespace {

constexpr Bytes kLargestFile = 32 * kMiB;
constexpr std::size_t kMostRows = 100'000;
constexpr std::size_t kMostColumns = 1024;
constexpr int kMostTitleRows = 50;

struct Row {
  std::size_t line = 0;
  std::vector<std::string> cells;
  bool has_open_quote = false;
  bool has_line_end = false;

  [[nodiscard]] std::size_t filled() const {
    return cells.size() - std::ranges::count(cells, std::string());
  }
};

// RFC 4180, with any delimiter and line ending.
class CsvScanner {
 public:
  CsvScanner(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }

  Row next() {
    Row row{.line = line_};
    do {
      row.cells.push_back(cell(row));
    } while (row.cells.size() <= kMostColumns && take(delimiter_));
    const bool carriage_return = take('\r');
    row.has_line_end = take('\n') || carriage_return;
    ++line_;
    return row;
  }

 private:
  bool take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_until(std::initializer_list<char> stops) {
    const std::string_view part = rest_.substr(0, rest_.find_first_of(std::string(stops)));
    rest_.remove_prefix(part.size());
    return part;
  }

  std::string cell(Row& row) {
    std::string text;
    while (take(' ')) continue;
    while (take('"')) {
      text += take_until({'"'});
      row.has_open_quote = !take('"');
      if (rest_.starts_with('"')) text += '"';
    }
    line_ += std::ranges::count(text, '\n');
    text += take_until({delimiter_, '\r', '\n'});
    return std::string(trimmed(text));
  }

  std::string_view rest_;
  char delimiter_;
  std::size_t line_ = 1;
};

std::vector<std::string> headings(const Row& row) {
  std::vector<std::string> columns;
  for (const std::string& cell : row.cells) {
    columns.push_back(lowercase(cell));
    std::ranges::replace_if(
        columns.back(), [](char c) { return c == ' ' || c == '-'; }, '_');
  }
  return columns;
}

struct Header {
  std::vector<std::string> columns;
  CsvScanner body;
};

// The row and the delimiter that give the most known headings.
Header find_header(std::string_view text, const std::string& origin,
                   const std::vector<std::string>& known) {
  std::optional<Header> best;
  std::ptrdiff_t most = 0;
  for (const char delimiter : {',', ';', '\t', '|'}) {
    CsvScanner reader(text, delimiter);
    for (int i = 0; i <= kMostTitleRows && !reader.done(); ++i) {
      std::vector<std::string> columns = headings(reader.next());
      const auto matches = std::ranges::count_if(known, [&](const std::string& name) {
        return std::ranges::find(columns, name) != columns.end();
      });
      if (matches <= most) continue;
      most = matches;
      best = Header{std::move(columns), reader};
    }
  }
  if (!best) {
    refuse("{}: no header row found; add one that names columns such as {}", origin, listed(known));
  }
  return *best;
}

std::vector<Row> read_rows(Header& header, const std::string& origin) {
  std::vector<Row> rows;
  while (!header.body.done()) {
    Row row = header.body.next();
    if (row.has_open_quote) {
      refuse("{}, line {}: a quote is never closed; close it, or check that the file is whole",
             origin, row.line);
    }
    if (row.filled() == 0 || (row.filled() == 1 && row.cells.front().starts_with('#'))) continue;
    if (headings(row) == header.columns) continue;  // Where files were joined.
    if (rows.size() == kMostRows) refuse("{}: more than {} rows; split it", origin, kMostRows);
    const std::size_t width = header.columns.size();
    while (row.cells.size() > width && row.cells.back().empty()) row.cells.pop_back();
    // Some programs leave off a row's empty last cells, but a short last line may be a cut file.
    const bool cut = row.cells.size() < width && !row.has_line_end;
    if (row.cells.size() > width || cut) {
      refuse("{}, line {}: {} cells under {} headings; {}", origin, row.line, row.cells.size(),
             width, cut ? "check that the file is whole" : "quote any text that holds a delimiter");
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// "1,234,567.8" without its separators; or nothing, if it is not of that form.
std::optional<std::string> ungrouped(std::string_view cell, std::string_view separator, char mark) {
  std::string_view whole = cell.substr(0, cell.find(mark));
  const std::string_view fraction = cell.substr(whole.size());
  std::string digits(whole.substr(0, whole.find(separator)));
  if (!is_digits(digits) || digits.size() > 3 || digits.size() == whole.size() ||
      digits.starts_with('0'))
    return {};
  for (whole.remove_prefix(digits.size()); !whole.empty();
       whole.remove_prefix(separator.size() + 3)) {
    if (!whole.starts_with(separator) || whole.size() < separator.size() + 3) return {};
    digits += whole.substr(separator.size(), 3);
  }
  if (!is_digits(digits) || (!fraction.empty() && !is_digits(fraction.substr(1)))) return {};
  return digits.append(fraction);
}

bool is_number_with(char mark, std::string_view cell) {
  return cell.size() > 1 && std::ranges::count(cell, mark) == 1 &&
         cell.find_first_not_of(std::string("0123456789eE+-") + mark) == std::string_view::npos;
}

// 1,234 and 1.234 can each be a thousand and more; 0,123 and 1,23 cannot.
bool shows_decimal_mark(char mark, const std::vector<Row>& rows) {
  return std::ranges::any_of(rows, [&](const Row& row) {
    return std::ranges::any_of(row.cells, [&](const std::string& cell) {
      return is_number_with(mark, cell) && !ungrouped(cell, {&mark, 1}, '\0');
    });
  });
}

// Rewrites numbers as 1234.5, where the file shows which mark is the decimal one. Otherwise they
// stay, and whoever reads a cell with a comma as a number refuses it.
void normalise_numbers(std::vector<Row>& rows) {
  const bool commas = shows_decimal_mark(',', rows);
  if (commas == shows_decimal_mark('.', rows)) return;
  for (Row& row : rows) {
    for (std::string& cell : row.cells) {
      for (const char* separator : {commas ? "." : ",", " ", "\u00a0", "\u202f", "'"}) {
        if (auto plain = ungrouped(cell, separator, commas ? ',' : '.')) cell = std::move(*plain);
      }
      if (commas && is_number_with(',', cell)) std::ranges::replace(cell, ',', '.');
    }
  }
}

std::string to_cell(const Value& value) {
  if (value.is<bool>()) return value.truth() ? "1" : "0";
  if (value.is<Count>()) return fmt::format("{}", value.integer());
  if (value.is<double>()) return fmt::format("{:.6g}", value.number());
  if (!value.is<std::string>()) return "";
  std::string text = (value.text().find_first_of("=+-@\t\r") == 0 ? "'" : "") + value.text();
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

}  // namespace

bool Table::has_column(std::string_view name) const {
  return std::ranges::find(columns, name) != columns.end();
}

Table parse_csv(std::string_view text, const std::string& origin,
                const std::vector<std::string>& known) {
  Header header = find_header(text, origin, known);
  if (header.columns.size() > kMostColumns) {
    refuse("{}: more than {} columns; remove those that are not needed", origin, kMostColumns);
  }
  Table table{.origin = origin};
  for (const std::string& column : header.columns) {
    if (column.empty()) continue;
    if (table.has_column(column)) {
      refuse("{}: the column {} stands twice; keep one", origin, in_quotes(column));
    }
    table.columns.push_back(column);
  }

  std::vector<Row> rows = read_rows(header, origin);
  if (rows.empty()) refuse("{}: has a header but no rows; add some", origin);
  normalise_numbers(rows);
  for (Row& row : rows) {
    Value::Map cells;
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      if (row.cells[i].empty() || header.columns[i].empty()) continue;
      cells.emplace_back(header.columns[i], std::move(row.cells[i]));
    }
    table.rows.emplace_back(std::move(cells), fmt::format("{}, line {}", origin, row.line));
  }
  return table;
}

Table read_csv(const std::string& path, const std::vector<std::string>& known) {
  return parse_csv(read_text(path, kLargestFile), path, known);
}

std::string to_csv(const std::vector<std::string>& columns, const Value::List& rows) {
  std::string text;
  const auto add_line = [&](const auto& cell) {
    for (const std::string& column : columns) {
      text += to_cell(cell(column)) + (&column == &columns.back() ? '\n' : ',');
    }
  };
  add_line([](const std::string& column) { return Value(column); });
  for (const Value& row : rows) add_line([&](const std::string& column) { return row[column]; });
  return text;
}

}  // namespace flopcast
