#include "core/stack/shell_syntax.h"

#include <algorithm>

#include <utility>
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/text.h"

namespace flopcast::shell {
namespace {

constexpr int kDeepestScript = 64;

struct Token {
  std::string text;
  bool is_operator = false;
  std::size_t line = 0;
  std::string heredoc;  ///< Of the word after `<<`.
};

std::size_t end_of_brackets(std::string_view text, std::size_t first) {
  const char open = text[first];
  const char close = open == '(' ? ')' : '}';
  int depth = 0;
  for (std::size_t i = first; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '\'') i = std::min(text.find(c, i + 1), text.size());
    if (c == '"') {
      for (++i; i < text.size() && text[i] != '"';) i += text[i] == '\\' ? 2 : 1;
    }
    // An array may hold comments.
    if (c == '#' && open == '(' && is_among(text[i - 1], ' ', '\t', '\n'))
      i = std::min(text.find('\n', i), text.size());
    if (c == open) ++depth;
    if (c == close && --depth == 0) return i + 1;
  }
  return text.size();
}

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  std::vector<Token> tokens() {
    while (next_ < text_.size()) {
      const std::string_view rest = text_.substr(next_);
      if (rest.starts_with("\\\n")) {
        take(2);
      } else if (is_among(rest[0], ' ', '\t', '\r')) {
        take(1);
      } else if (rest[0] == '#') {
        take(rest.find('\n'));
      } else if (const std::size_t size = operator_size(rest); size > 0) {
        add(size, true);
        if (rest[0] == '\n') read_heredocs();
      } else {
        if (!tokens_.empty() && is_among(tokens_.back().text, "<<", "<<-"))
          open_heredocs_.push_back(tokens_.size());
        add(word_size(rest), false);
      }
    }
    return std::move(tokens_);
  }

 private:
  static std::size_t operator_size(std::string_view rest) {
    if (rest.starts_with("((")) return 0;
    const std::size_t digit = rest.starts_with("1>") || rest.starts_with("2>") ? 1 : 0;
    for (const std::string_view each : {"<<<", "<<-", "&>>", "<<", ">>", "&&", "||", ";;", "&>",
                                        ">&", "|&", ";", "&", "|", "(", ")", "<", ">", "\n"}) {
      if (rest.substr(digit).starts_with(each)) return digit + each.size();
    }
    return 0;
  }

  static std::size_t word_size(std::string_view rest) {
    std::size_t end = 0;
    while (end < rest.size()) {
      if (rest[end] == '(' && (end == 0 || rest[end - 1] == '=')) {
        end = end_of_brackets(rest, end);
      } else if (std::string_view(" \t\r\n;&|()<>").find(rest[end]) == rest.npos) {
        end = end_of_piece(rest, end);
      } else {
        break;
      }
    }
    return end;
  }

  std::string_view take(std::size_t size) {
    const std::string_view taken = text_.substr(next_, size);
    next_ += taken.size();
    line_ += std::ranges::count(taken, '\n');
    return taken;
  }

  void add(std::size_t size, bool is_operator) {
    const std::size_t line = line_;
    tokens_.push_back({std::string(take(size)), is_operator, line});
  }

  void read_heredocs() {
    for (const std::size_t place : std::exchange(open_heredocs_, {})) {
      std::string end = tokens_[place].text;
      const bool is_literal = std::erase_if(end, [](char c) { return is_among(c, '\'', '"'); }) > 0;
      std::string& quoted = tokens_[place].heredoc = "\"";
      while (next_ < text_.size()) {
        const std::size_t stop = text_.find('\n', next_);
        const std::string_view line = take(stop == text_.npos ? stop : stop + 1 - next_);
        if (trimmed(line) == end) break;
        for (const char c : line) {
          if (c == '"' || (is_literal && is_among(c, '$', '`', '\\'))) quoted += '\\';
          quoted += c;
        }
      }
      quoted += '"';
    }
  }

  std::string_view text_;
  std::size_t next_ = 0;
  std::size_t line_ = 1;
  std::vector<Token> tokens_;
  std::vector<std::size_t> open_heredocs_;
};

class ScriptParser {
 public:
  ScriptParser(std::string_view text, std::string_view origin)
      : tokens_(Lexer(text).tokens()), origin_(origin) {}

  /// Stops before the first of the words that close it.
  Node until(std::initializer_list<std::string_view> closing) {
    if (++depth_ > kDeepestScript)
      refuse("{}, line {}: is nested too deeply; check that it is a script", origin_, peek().line);
    Node sequence;
    std::string joiner;
    while (!is_done() && std::ranges::count(closing, peek().text) == 0) {
      if (peek().is_operator && !is_at("(") && !is_redirection()) {
        if (const std::string text = take().text; text != "\n") joiner = text;
        continue;
      }
      sequence.children.push_back(statement());
      sequence.children.back().joiner = std::exchange(joiner, "");
    }
    --depth_;
    return sequence;
  }

 private:
  bool is_done() const { return next_ >= tokens_.size(); }
  const Token& peek(std::size_t ahead = 0) const {
    static const Token kEnd{"", true};
    return next_ + ahead < tokens_.size() ? tokens_[next_ + ahead] : kEnd;
  }
  const Token& take() {
    const Token& token = peek();
    ++next_;
    return token;
  }
  bool is_at(std::string_view text) const { return peek().text == text; }
  bool is_redirection() const {
    return peek().is_operator && peek().text.find_first_of("<>") != std::string::npos;
  }
  void skip_newlines() {
    while (is_at("\n")) take();
  }
  Node through(std::string_view closing) {
    Node inner = until({closing});
    take();
    return inner;
  }

  Node statement() {
    if (is_at("if")) return branches();
    if (is_at("case")) return choice();
    if (is_at("for") || is_at("while") || is_at("until")) return loop();
    if (is_at("{")) return take(), through("}");
    if (is_at("(")) return take(), Node{.kind = Node::subshell, .children = {through(")")}};
    if (is_at("function") || (peek(1).text == "(" && peek(2).text == ")")) return function();
    return command();
  }

  Node command() {
    Node node{Node::command, peek().line};
    for (bool in_test = false; !is_done();) {
      if (!peek().is_operator || (in_test && !is_at("\n"))) {
        in_test = is_at("[[") || (in_test && !is_at("]]"));
        node.words.push_back(take().text);
      } else if (is_redirection()) {
        const bool writes = take().text == ">";
        if (peek().is_operator) break;
        if (writes) node.output = peek().text;
        node.heredoc += take().heredoc;
      } else {
        break;
      }
    }
    return node;
  }

  Node branches() {
    Node node{Node::branches};
    while (is_at("if") || is_at("elif")) {
      take();
      node.children.push_back(through("then"));
      node.children.push_back(until({"elif", "else", "fi"}));
    }
    if (take().text == "else") node.children.push_back(through("fi"));
    return node;
  }

  Node choice() {
    take();
    Node node{.kind = Node::choice, .words = {take().text}};
    skip_newlines();
    take();
    for (skip_newlines(); !is_done() && !is_at("esac"); skip_newlines()) {
      std::vector<std::string> patterns;
      while (!is_done() && !is_at(")")) {
        if (const Token& token = take(); !token.is_operator) patterns.push_back(token.text);
      }
      take();
      node.children.push_back(until({";;", "esac"}));
      node.children.back().words = std::move(patterns);
      if (is_at(";;")) take();
    }
    take();
    return node;
  }

  Node loop() {
    Node node{Node::loop};
    const bool has_values = take().text == "for";
    const Node head = through("do");
    if (has_values && !head.children.empty()) node.words = head.children.front().words;
    node.children.push_back(through("done"));
    return node;
  }

  Node function() {
    if (is_at("function")) take();
    Node node{.kind = Node::function, .words = {take().text}};
    if (is_at("(") && peek(1).text == ")") next_ += 2;
    skip_newlines();
    node.children.push_back(through(take().text == "(" ? ")" : "}"));
    return node;
  }

  std::vector<Token> tokens_;
  std::string_view origin_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace

std::size_t end_of_piece(std::string_view text, std::size_t first) {
  const auto opens = [&](std::size_t i) {
    return text.substr(i).starts_with("$(") || text.substr(i).starts_with("${");
  };
  const char c = text[first];
  if (opens(first)) return end_of_brackets(text, first + 1);
  if (c == '\'' || c == '`') return std::min(text.find(c, first + 1), text.size() - 1) + 1;
  if (c != '"') return std::min(first + (c == '\\' ? 2 : 1), text.size());
  std::size_t i = first + 1;
  while (i < text.size() && text[i] != '"')
    i = opens(i) ? end_of_brackets(text, i + 1) : i + (text[i] == '\\' ? 2 : 1);
  return std::min(i + 1, text.size());
}

Node parse(std::string_view text, std::string_view origin) {
  return ScriptParser(text, origin).until({});
}

}  // namespace flopcast::shell
