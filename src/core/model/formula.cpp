#include "core/model/formula.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <vector>
#include "core/base/error.h"
#include "core/io/scan.h"

namespace flopcast {
namespace {

constexpr Range kOperand{-0x1p40, 0x1p40};
constexpr Range kDivisor{0x1p-20, 0x1p40};
constexpr auto kFunctions =
    spelt("len", "sum", "min", "max", "int", "ceil", "at", "eval", "split", "lower", "replace");

bool in_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.';
}

/// An operator with its operands, or a name or literal without any.
struct Node {
  std::string_view token;
  std::vector<Node> operands;
};

// How tightly an operator between two operands binds; 0 for any other token.
int binding_of(std::string_view token) {
  if (token == "[" || token.starts_with('.')) return 8;
  if (is_among(token, "*", "/", "//", "%")) return 7;
  if (is_among(token, "+", "-")) return 6;
  if (token == "??") return 5;
  if (is_among(token, "==", "!=", "<", "<=", ">", ">=", "in")) return 4;
  if (token == "and") return 3;
  return token == "or" ? 2 : (token == "if" ? 1 : 0);
}

class Parser {
 public:
  explicit Parser(std::string_view formula) : formula_(formula), tokens_(tokens_of(formula)) {}

  Node whole() { return until(""); }

 private:
  std::string_view peek() const { return next_ < tokens_.size() ? tokens_[next_] : ""; }

  std::string_view take() {
    const std::string_view token = peek();
    ++next_;
    return token;
  }

  void require(bool holds) const {
    if (!holds) refuse("the formula `{}` is malformed; see docs/families.md", formula_);
  }

  Node until(std::string_view closing) {
    Node inner = tighter_than(0);
    require(take() == closing);
    return inner;
  }

  Node with_items(std::string_view token, std::string_view closing) {
    Node node{token, {tighter_than(0)}};
    for (std::string_view next = take(); next != closing; next = take()) {
      require(next == ",");
      node.operands.push_back(tighter_than(0));
    }
    return node;
  }

  Node operand() {
    const std::string_view token = take();
    if (token == "(") return until(")");
    if (token == "not") return {token, {tighter_than(binding_of("and"))}};
    if (token == "[") return with_items("list", "]");
    if (token == "-") return {token, {{"0"}, tighter_than(binding_of("*"))}};
    if (std::ranges::count(kFunctions, token) > 0 && peek() == "(") {
      take();
      Node call = with_items(token, ")");
      const int operands = token == "replace" ? 3 : (is_among(token, "min", "max", "at") ? 2 : 1);
      require(std::ssize(call.operands) == operands);
      return call;
    }
    require(!token.empty() && (in_word(token.front()) || token.front() == '\''));
    return {token};
  }

  Node tighter_than(int binding) {
    Node left = operand();
    while (binding_of(peek()) > binding) {
      Node joined{take(), {std::move(left)}};
      if (joined.token == "if") {
        joined.operands.push_back(until("else"));
        joined.operands.push_back(tighter_than(0));
      } else if (!joined.token.starts_with('.')) {
        joined.operands.push_back(joined.token == "[" ? until("]")
                                                      : tighter_than(binding_of(joined.token)));
      }
      left = std::move(joined);
    }
    return left;
  }

  std::string_view formula_;
  std::vector<std::string_view> tokens_;
  std::size_t next_ = 0;
};

Term leaf(std::string_view token, const Lookup& lookup) {
  if (token == "null") return {};
  if (token == "true" || token == "false") return {token == "true"};
  if (token.front() == '\'') return {token.substr(1, token.size() - 2)};
  if (token.front() >= '0' && token.front() <= '9')
    return {Term{token, std::string(token)}.number(kAnyNumber)};
  return lookup(std::string(token));
}

double number_of(const Term& term, Range range = kOperand) {
  return term.value.is<bool>() ? (term.value.truth() ? 1 : 0) : term.number(range);
}

bool is_text(const Term& term) { return term.value.is<std::string>(); }

// The formula's own operand, which stands on the right, says whether text or numbers are compared.
bool equal(const Term& a, const Term& b) {
  if (a.is_null() || b.is_null()) return a.is_null() && b.is_null();
  if (is_text(b)) return is_text(a) && a.value.text() == b.value.text();
  if (b.value.is<bool>()) return a.truth() == b.value.truth();
  return number_of(a) == number_of(b);
}

Term inside(const Term& whole, const std::string& key, Value value) {
  return {std::move(value), whole.key + "." + key, whole.origin};
}

const Value::List& list_of(const Term& term) {
  if (!term.value.is<Value::List>()) term.fail("is no list; write it like [1, 2]");
  return term.value.list();
}

bool contains(const Term& whole, const Term& part) {
  if (whole.is_null()) return false;
  if (is_text(part) && !whole.value.is<Value::List>())
    return whole.field().text(whole.key).find(part.value.text()) != std::string::npos;
  Count position = 0;
  return std::ranges::any_of(list_of(whole), [&](const Value& each) {
    return equal(inside(whole, std::to_string(position++), each), part);
  });
}

Count length(const Term& term) {
  if (is_text(term)) return std::ssize(term.value.text());
  if (term.value.is<Count>() || term.value.is<double>()) return 1;
  return term.value.is<Value::Map>() ? std::ssize(term.value.map()) : std::ssize(list_of(term));
}

Term item(const Term& whole, const Term& index) {
  if (whole.is_null() || length(whole) == 0) return {};
  if (is_text(index)) return inside(whole, index.value.text(), whole.value[index.value.text()]);
  Count position = index.integer(kOperand);
  if (position < 0) position += length(whole);
  if (position < 0 || position >= length(whole))
    whole.fail("is too short; give one item for each layer");
  return inside(whole, std::to_string(position),
                is_text(whole) ? whole.value.text().substr(position, 1) : list_of(whole)[position]);
}

// Lists are joined and repeated, and texts joined.
Term sequence_arithmetic(std::string_view op, Term a, const Term& b) {
  constexpr Count kLongest = 1 << 14;
  if (op == "+" && is_text(a)) return a.value = a.value.text() + b.value.text(), a;
  Value::List items = op == "+" ? a.value.list() : Value::List();
  const Value::List& more = list_of(op == "+" ? b : a);
  for (Count times = op == "+" ? 1 : b.integer({0, kLongest}); times > 0; --times) {
    items.insert(items.end(), more.begin(), more.end());
    if (std::ssize(items) > kLongest || more.empty() || more[0].is<Value::List>())
      a.fail("is too long or too deep a list; check it");
  }
  a.value = std::move(items);
  return a;
}

Term arithmetic(std::string_view op, const Term& a, const Term& b) {
  const bool joins_texts = op == "+" && is_text(a) && is_text(b) && !as_number(a.value);
  if (joins_texts || (a.value.is<Value::List>() && is_among(op, "+", "*")))
    return sequence_arithmetic(op, a, b);
  const double x = number_of(a);
  const double y = number_of(b, is_among(op, "/", "//", "%") ? kDivisor : kOperand);
  const double result = op == "+"    ? x + y
                        : op == "-"  ? x - y
                        : op == "*"  ? x * y
                        : op == "/"  ? x / y
                        : op == "//" ? std::floor(x / y)
                                     : x - y * std::floor(x / y);
  const auto shown = [](const Term& term, double number) {
    return term.key.empty() ? fmt::to_string(number) : term.key;
  };
  return {result, fmt::format("{} {} {}", shown(a, x), op, shown(b, y)),
          a.origin.empty() ? b.origin : a.origin};
}

Term function(std::string_view name, Term a) {
  if (a.is_null()) return a;
  if (is_among(name, "eval", "split", "lower")) {
    if (!is_text(a)) return a;
    const std::string text = a.value.text();
    if (name == "lower") a.value = lowercase(text);
    if (name == "eval" && text.size() < 1024)
      a.value = evaluate(text, [](const std::string&) { return Term(); }).value;
    if (name == "split") {
      const std::vector<std::string_view> items = split(text, ',');
      a.value = Value::List(items.begin(), items.end());
    }
    return a;
  }
  double result = 0;
  if (name == "len") result = length(a);
  if (name == "int") result = std::trunc(number_of(a));
  if (name == "ceil") result = std::ceil(number_of(a));
  if (name == "sum") {
    for (const Value& each : list_of(a)) result += number_of({each, a.key, a.origin});
  }
  a.value = result;
  return a;
}

Term replaced(Term whole, const Term& old, const std::string& by) {
  if (!is_text(whole)) return whole;
  std::string text = whole.value.text();
  for (const Value& each : is_text(old) ? Value::List{old.value} : list_of(old)) {
    const std::string& part = each.text();
    for (std::size_t i = 0; !part.empty() && (i = text.find(part, i)) != text.npos; i += by.size())
      text.replace(i, part.size(), by);
  }
  whole.value = text;
  return whole;
}

Term value_of(const Node& node, const Lookup& lookup) {
  const std::string_view op = node.token;
  if (node.operands.empty()) return leaf(op, lookup);
  const auto operand = [&](std::size_t i) { return value_of(node.operands[i], lookup); };
  if (op == "if") return operand(operand(1).truth() ? 0 : 2);
  if (op == "list") {
    Value::List items;
    for (std::size_t i = 0; i < node.operands.size(); ++i) items.push_back(operand(i).value);
    return {items};
  }

  Term a = operand(0);
  if (op == "not") return {!a.truth()};
  if (op.starts_with('.')) return inside(a, std::string(op.substr(1)), a.value.at(op.substr(1)));
  if (node.operands.size() == 1) return function(op, a);
  if (op == "??") {
    // Where both are null, an error names the first.
    Term b = a.is_null() ? operand(1) : Term();
    return b.is_null() ? a : b;
  }
  if (op == "or") return a.truth() ? a : operand(1);
  if (op == "and") return a.truth() ? operand(1) : a;

  Term b = operand(1);
  if (op == "replace") return replaced(a, b, operand(2).value.text());
  if (op == "at" && !a.value.is<Value::List>()) return a;
  if (op == "[" || op == "at") return item(a, b);
  if (op == "in") return {contains(b, a)};
  if (op == "==" || op == "!=") return {equal(a, b) == (op == "==")};
  if (op == "min" || op == "max") return (number_of(a) < number_of(b)) == (op == "min") ? a : b;
  if (op == ">" || op == "<=") return {(number_of(a) > number_of(b)) == (op == ">")};
  if (op == "<" || op == ">=") return {(number_of(a) < number_of(b)) == (op == "<")};
  return arithmetic(op, a, b);
}

}  // namespace

Fields Term::field() const { return Fields(Value::Map{{key, value}}, std::string(origin)); }

void Term::fail(std::string_view problem) const { field().fail(key, problem); }

bool Term::truth() const {
  if (value.is<Value::List>()) return !value.list().empty();
  if (value.is<Value::Map>()) return !value.map().empty();
  if (is_null()) return false;
  if (value.is<bool>()) return value.truth();
  if (value.is<Count>() || value.is<double>()) return value.number() != 0;
  const bool is_digits = value.is<std::string>() && !value.text().empty() &&
                         value.text().find_first_not_of("0123456789") == std::string::npos;
  return is_digits ? number(kOperand) != 0 : field().flag(key, false);
}

Count Term::integer(Range range) const {
  if (is_null()) fail("is missing or null; give a number");
  return field().integer(key, range);
}

double Term::number(Range range) const {
  if (is_null()) fail("is missing or null; give a number");
  return field().number(key, range);
}

Term evaluate(std::string_view formula, const Lookup& lookup) {
  return value_of(Parser(formula).whole(), lookup);
}

std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  for (std::size_t start = 0, end = 1; start < text.size(); start = end++) {
    const char first = text[start];
    if (first == ' ' || first == '\n') continue;
    if (first == '\'') {
      end = std::min(text.find('\'', end), text.size()) + 1;
    } else if (in_word(first)) {
      while (end < text.size() && in_word(text[end])) ++end;
    } else if (end < text.size() && is_among(text[end], '=', '/', '?')) {
      ++end;
    }
    tokens.push_back(text.substr(start, end - start));
  }
  return tokens;
}

}  // namespace flopcast
