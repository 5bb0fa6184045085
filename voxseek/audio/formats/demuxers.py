"""Which of FFmpeg's demuxers may run, and how far each can be trusted."""

from typing import Any

import av
from av.container import InputContainer

from voxseek.audio.formats.mpegts import is_transport_stream
from voxseek.audio.source import Content, Cursor

# Those that hold their own sound and know it by its content. Playlists and concat lists name other files.
_ALLOWED = (
    "3dostr,4xm,aa,aac,aax,ac3,ace,acm,act,adp,ads,adx,aea,aiff,aix,alp,amr,amrnb,amrwb,apac,apc,ape,apm,"
    "argo_asf,argo_brp,argo_cvg,asf,ast,au,avi,avr,avs,bethsoftvid,bfi,bfstm,bink,binka,bit,boa,bonk,brstm,"
    "c93,caf,codec2,dcstr,derf,dhav,dsf,dsicin,dss,dts,dtshd,dv,dxa,ea,eac3,epaf,film_cpk,flac,flv,fsb,fwse,"
    "gdv,genh,gxf,hca,hcom,hxvs,iamf,idcin,iff,ifv,ilbc,ipmovie,ircam,iss,ivr,jv,kux,kvag,laf,lc3,live_flv,"
    "lmlm4,loas,luodat,lvf,lxf,matroska,mca,mlp,mm,mmf,moflex,mov,mp3,mpc,mpc8,mpeg,mpegts,msf,mtaf,mtv,musx,"
    "mv,mxf,mxg,nistsphere,nsp,nsv,nut,nuv,ogg,oma,osq,paf,pmp,pp_bnk,psxstr,pva,pvf,qcp,qoa,r3d,redspark,"
    "rka,rl2,rm,roq,rpl,rsd,s337m,scd,sdns,sdr2,sds,sdx,sga,shn,siff,smjpeg,smk,smush,sol,sox,spdif,svag,svs,"
    "swf,tak,thp,tmv,truehd,tta,ty,usm,vag,vividas,vivo,vmd,voc,vpk,vqf,w64,wady,wav,wavarc,wc3movie,wsaud,"
    "wsd,wsvqa,wtv,wv,wve,xa,xmd,xmv,xvag,xwma,yop"
)
MOV, MATROSKA = "mov,mp4,m4a,3gp,3g2,mj2", "matroska,webm"
BROADCAST = ("mpegts", "mpeg")  # their clocks start anywhere, and may be reset
ELEMENTARY = ("aac", "ac3", "amr", "dts", "eac3", "loas", "mp3")  # frames, with no container around them

# After a seek, these take the time from the file. Others work it out from a stated bit rate, or lose it.
_INDEXED = (MOV, MATROSKA, "ape", "asf", "avi", "caf", "flac", "flv", "mxf", "nut", "ogg", "tta", "wv")
SEEK_TRULY = (*_INDEXED, *BROADCAST, *ELEMENTARY, "wtv")
# The others guess the length from the size of the file.
STATE_LENGTH = (*_INDEXED, "aiff", "au", "dsf", "mpc8", "nistsphere", "rm", "tak", "w64")
# What these call the duration is the clock's last reading.
STATE_END = (MATROSKA, "asf", "nut", "wtv")

# PyAV 18, the last for Python 3.11, refuses tags that are not UTF-8 unless told otherwise.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


def open_container(content: Content, *, ignore_length: bool = False) -> InputContainer:
    options = {"protocol_whitelist": "none", "format_whitelist": _ALLOWED}
    if is_transport_stream(content):  # for a change of PID too brief to be sampled in a large file
        options["merge_pmt_versions"] = "1"
    if ignore_length:
        options["ignore_length"] = "1"
    container: InputContainer = av.open(Cursor(content), "r", container_options=options, **_LENIENT_TAGS)
    return container


def sound_streams(container: InputContainer) -> list[av.AudioStream]:
    return [
        stream
        for stream in container.streams.audio
        if stream.codec_context is not None
        and stream.codec_context.layout.nb_channels
        and stream.codec_context.sample_rate
    ]
