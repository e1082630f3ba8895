#include "core/model/formula.h"

#include "core/io/json.h"
#include "support.h"

namespace flopcast {
namespace {

Term computed(std::string_view formula) {
  static const Value keys = parse_json(
      R"({"seven": 7, "zero": 0, "list": [2, 5], "map": {"a": 1}, "name": "gated-gelu"})", "keys");
  return evaluate(formula, [](const std::string& key) { return Term{keys[key], key, "keys"}; });
}

Count number(std::string_view formula) { return computed(formula).integer({-100, 100}); }

TEST(Formula, MeansWhatItDoesInPython) {
  EXPECT_EQ(number("1 + 2 * 3"), 7);
  EXPECT_EQ(number("(1 + 2) * 3"), 9);
  EXPECT_EQ(number("seven - 2 - 1"), 4);
  EXPECT_EQ(number("seven // 2 % 2"), 1);
  EXPECT_EQ(number("list[1] + len(map)"), 6);
  EXPECT_EQ(number("1 if zero else 2 if seven >= 7 else 3"), 2);
  EXPECT_EQ(number("zero or seven and 4"), 4);
  EXPECT_TRUE(computed("not 3 in list and 5 in list").truth());
  EXPECT_TRUE(computed("'gated' in name and name != 'gated' and missing == null").truth());
  EXPECT_EQ(number("int(seven / 2) + ceil(0.5 * seven) - max(-3, min(zero, 1))"), 7);
  EXPECT_EQ(number("-seven // 2 * 10 + -seven % 2"), -39);
  EXPECT_EQ(number("sum(list) + list[-1] + [map][0].a + map['a']"), 14);
  EXPECT_EQ(number("at(list, 1) + at(seven, 1)"), 12);
  EXPECT_TRUE(computed("name[0] in ['f', 'g'] and seven <= 7 and seven != 'auto'").truth());
  EXPECT_FALSE(computed("zero and seven % zero == 0").truth());
}

TEST(Formula, FallsBackFromNullButNotFromZero) {
  EXPECT_EQ(number("missing ?? 2 * seven"), 14);
  EXPECT_EQ(number("zero ?? seven"), 0);
  EXPECT_EQ(number("missing[3] ?? 1"), 1);
}

TEST(Formula, NamesTheKeyAtFault) {
  const auto said = [](std::string_view formula) {
    return refusal([&] { return number(formula); });
  };
  EXPECT_THAT(said("seven % zero"), HasSubstr("keys: zero 0 is out of range"));
  EXPECT_THAT(said("2 * (missing ?? other)"), HasSubstr("keys: missing is missing or null"));
  EXPECT_THAT(said("list[2]"), HasSubstr("keys: list is too short"));
  EXPECT_THAT(said("(1 + 2"), HasSubstr("is malformed"));
}

}  // namespace
}  // namespace flopcast
