// Decides who may call, and which route answers.
#pragma once

#include "server/service.h"

namespace nmt::server {

class Site : public Responder {
 public:
  // `log` hears of the server's own failures, and never of a user's text.
  Site(Service& service, std::function<void(const std::string&)> log) : service_(service), log_(std::move(log)) {}

  Admission admit(const HttpRequest& request) const override;
  HttpResponse answer(HttpRequest& request) override;
  HttpResponse explain(const HttpRequest& request, const Refusal& refusal) override;

 private:
  HttpResponse finish(const HttpRequest& request, HttpResponse response);

  Service& service_;
  std::function<void(const std::string&)> log_;
};

// One on each line.
std::vector<std::string> read_keys(const std::string& path);

}  // namespace nmt::server
