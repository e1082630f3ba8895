// libcurl is loaded only when it is needed: with its thirty libraries, it would slow every start.
#include "core/io/http.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <memory>

#include <cstdlib>
#include "core/base/text.h"

namespace flopcast {
namespace {

constexpr long kConnectSeconds = 5;
constexpr long kWholeSeconds = 15;

struct Download {
  HttpResponse response;
  Bytes limit;
};

std::size_t take_body(char* data, std::size_t /*one*/, std::size_t size, void* target) {
  auto& [response, limit] = *static_cast<Download*>(target);
  response.body.append(data, size);
  return Bytes(response.body.size()) > limit ? 0 : size;
}

std::size_t take_header(char* data, std::size_t /*one*/, std::size_t size, void* target) {
  const std::string_view line(data, size);
  if (const std::size_t colon = line.find(':'); colon != line.npos) {
    static_cast<Download*>(target)->response.headers[lowercase(line.substr(0, colon))] =
        trimmed(line.substr(colon + 1));
  }
  return size;
}

}  // namespace

HttpResponse http_get(const std::string& url, const std::string& token, Bytes limit) {
  static void* const library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return {.failure = "libcurl is not installed"};
#define CURL_CALL(name) \
  reinterpret_cast<decltype(&curl_easy_##name)>(dlsym(library, "curl_easy_" #name))
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(CURL_CALL(init)(), CURL_CALL(cleanup));
  const auto set = [&](CURLoption option, auto value) {
    CURL_CALL(setopt)(curl.get(), option, value);
  };
  Download download{.limit = limit};
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_USERAGENT, "flopcast/" FLOPCAST_VERSION);
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, 10L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  set(CURLOPT_TIMEOUT, kWholeSeconds);
  set(CURLOPT_WRITEFUNCTION, take_body);
  set(CURLOPT_WRITEDATA, &download);
  set(CURLOPT_HEADERFUNCTION, take_header);
  set(CURLOPT_HEADERDATA, &download);
  if (const char* bundle = std::getenv("SSL_CERT_FILE")) set(CURLOPT_CAINFO, bundle);
  if (!token.empty()) {
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, token.c_str());
  }
  const CURLcode code = CURL_CALL(perform)(curl.get());
  CURL_CALL(getinfo)(curl.get(), CURLINFO_RESPONSE_CODE, &download.response.status);
  if (code != CURLE_OK) {
    download.response.failure =
        code == CURLE_WRITE_ERROR ? "the file is too large" : CURL_CALL(strerror)(code);
  }
#undef CURL_CALL
  return download.response;
}

}  // namespace flopcast
