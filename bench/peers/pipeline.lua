-- For wrk: 16 requests in each write.
init = function() batch = string.rep(wrk.format(), 16) end
request = function() return batch end
